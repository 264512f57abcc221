"""Copies into another layout."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trueno_cy._array import devices
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import is_numeric
from trueno_cy._ops.copy import cpu

__all__ = ["ascontiguousarray"]


class _Copy(cpu.ContiguousOperation, PythonOperation):
    """The compiled base comes first, or Python would leave its fast path out."""


@operation(np.ascontiguousarray, _Copy)
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Any:
    """Return `a` in C order and with at least one dimension, copying only if it must.

    The arguments are those of ``numpy.ascontiguousarray``. A transposed array is copied in
    tiles that fit the cache, so ``ascontiguousarray(x.T)`` is the quick way to transpose.
    """
    if like is not None:
        raise Unsupported("the like keyword")
    if isinstance(a, devices.DeviceArrayBase):
        return _copy_on_gpu(a, dtype)
    if not isinstance(a, np.ndarray):
        # A list comes out in C order, but a table may hold its array in another.
        a = np.asarray(a, dtype)
    wanted = a.dtype if dtype is None else np.dtype(dtype)
    if a.ndim == 0 or (a.flags.c_contiguous and wanted == a.dtype):
        return np.ascontiguousarray(a, dtype)
    if devices.runs_on_gpu() and is_numeric(a.dtype) and wanted.isnative:
        return _copy_on_gpu(np.asarray(a), wanted).get()
    if devices.runs_on_gpu() or (copy := cpu.copy_as(a, wanted)) is None:
        raise Unsupported(f"no kernel that copies {a.dtype} to {wanted}")
    return copy


def _copy_on_gpu(a: Any, dtype: DTypeLike | None) -> Any:
    from trueno_cy._cuda import array
    from trueno_cy._ops.copy import gpu

    wanted = array.device_dtype(
        "ascontiguousarray", "the result", a.dtype if dtype is None else dtype
    )
    if a.ndim and a.flags.c_contiguous and wanted == a.dtype and not isinstance(a, np.ndarray):
        return a
    return gpu.copy_in_c_order(a if a.ndim else a.reshape(1), wanted)
