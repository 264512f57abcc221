"""Copies into another layout."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trueno_cy._array import devices
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.copy import cpu

__all__ = ["ascontiguousarray"]


class _Copy(cpu.ContiguousOperation, PythonOperation):
    """The compiled base comes first, or Python would leave its fast path out."""


@fork("ascontiguousarray")
def _run(a: Any, dtype: Any) -> Any:
    """Return None if no kernel makes this copy."""
    return cpu.copy_as(a, dtype)


@operation(np.ascontiguousarray, _Copy, exact=True, flops=(0, 0), gpu=_run)
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Any:
    """Return `a` in C order and with at least one dimension, copying only if it must.

    A transposed array is copied in tiles that fit the cache, so ``ascontiguousarray(x.T)`` is the
    quick way to transpose.

    Parameters
    ----------
    a : array_like
        The input.
    dtype : dtype, optional
        The dtype of the result; by default, that of `a`.
    like : array_like, optional
        As in NumPy, which then does the work.

    Returns
    -------
    ndarray
        `a` itself, or a copy.

    Examples
    --------
    >>> tc.ascontiguousarray(np.ones((3, 2)).T).flags.c_contiguous
    True
    """
    if like is not None:
        raise Unsupported("the like keyword")
    if isinstance(a, devices.DeviceArrayBase):
        return _run(a, dtype)
    if not isinstance(a, np.ndarray):
        # A list comes out in C order, but a table may hold its array in another.
        a = np.asarray(a, dtype)
    wanted = a.dtype if dtype is None else np.dtype(dtype)
    if a.ndim == 0 or (a.flags.c_contiguous and wanted == a.dtype):
        return np.ascontiguousarray(a, dtype)
    if (copy := _run(a, wanted)) is None:
        raise NoKernel(f"no kernel that copies {a.dtype} to {wanted}")
    return copy
