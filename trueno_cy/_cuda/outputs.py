"""What the launchers of the norms, RoPE and attention share."""

from typing import Any

import numpy as np

from trueno_cy._array.layout import may_write_into
from trueno_cy._cuda.array import DeviceArray, empty
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy._dispatch.validation import Shape

MOST_BLOCKS = 2**30


def prepare_out(
    shape: Shape, dtype: np.dtype[Any], out: Any, over: Any, *beside: Any
) -> DeviceArray:
    """Return a compact array for a kernel to fill: `out` if that will do.

    It may be exactly the input `over`, and is apart from the device arrays `beside`.
    """
    others = (x._view for x in beside if isinstance(x, DeviceArray))
    if (
        isinstance(out, DeviceArray)
        and out.dtype == dtype == kernel_dtype(dtype)
        and out._view.is_compact()
        and may_write_into(out._view, () if over is None else (over._view,), others)
    ):
        return out
    return empty(shape, kernel_dtype(dtype))
