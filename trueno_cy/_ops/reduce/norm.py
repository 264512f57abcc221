"""Vector and matrix norms."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.validation import Axes
from trueno_cy._ops.reduce.call import reduce, reduction

_VECTOR_ORDERS = {None: "norm_2", 1: "norm_1", 2: "norm_2", np.inf: "norm_inf"}
_MATRIX_ORDERS = {None: "norm_2", "fro": "norm_2", "f": "norm_2"}


@reduction(np.linalg.norm, fast="norm_2", most_axes=2, dask="reductions.norm", fuses="reduction")
def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Any:
    """A vector or matrix norm, within 32 eps, with no overflow or underflow if the result fits.

    The arguments are those of ``numpy.linalg.norm``. Vector orders 1, 2 and ``inf`` and the
    Frobenius norm have kernels; with any other, NumPy does the work.
    """
    array = host_array(x, "__array_function__")
    if axis is None and ord is None:
        return reduce("norm", array, None, None, keepdims, row="norm_2")
    dimensions = len(validation.axes_of("norm", axis, array.ndim)) if array.ndim else 0
    orders: dict[Any, str] = {1: _VECTOR_ORDERS, 2: _MATRIX_ORDERS}.get(dimensions, {})  # type: ignore[assignment]
    if not isinstance(ord, Hashable) or ord not in orders:
        raise Unsupported(f"order {ord!r} in {dimensions} dimensions")
    return reduce("norm", array, axis, None, keepdims, row=orders[ord])
