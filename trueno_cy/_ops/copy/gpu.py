"""`ascontiguousarray` on the GPU, of checked arguments from either side."""

from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, compact, device_dtype, to_device
from trueno_cy._dispatch.validation import is_numeric_or_complex


def ascontiguousarray(a: Any, dtype: Any) -> Any:
    on_device = isinstance(a, DeviceArray)
    if not on_device and not (is_numeric_or_complex(a.dtype) and dtype.isnative):
        return None
    wanted = device_dtype("ascontiguousarray", "the result", a.dtype if dtype is None else dtype)
    if not on_device:
        return compact(to_device(np.asarray(a)), dtype=wanted).get()
    if a.ndim and a.flags.c_contiguous and wanted == a.dtype:
        return a
    return compact(a, dtype=wanted) if a.ndim else a.reshape(1).astype(wanted)
