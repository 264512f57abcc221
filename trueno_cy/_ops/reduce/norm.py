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

    Parameters
    ----------
    x : array_like
        The input.
    ord : float or str, optional
        As in ``numpy.linalg.norm``. The vector orders 1, 2 and ``inf`` and the Frobenius norm have
        kernels. With any other, NumPy does the work.
    axis : int or pair of ints, optional
        The axis of the vectors, or the two axes of the matrices.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray or scalar
        The norms. Integers give float64.

    Examples
    --------
    >>> tc.linalg.norm([[3.0, 4.0], [5.0, 12.0]], axis=1)
    array([ 5., 13.])
    """
    array = host_array(x, "__array_function__")
    if axis is None and ord is None:
        return reduce("norm", array, None, None, keepdims, row="norm_2")
    dimensions = len(validation.axes_of("norm", axis, array.ndim)) if array.ndim else 0
    orders: dict[Any, str] = {1: _VECTOR_ORDERS, 2: _MATRIX_ORDERS}.get(dimensions, {})  # type: ignore[assignment]
    if not isinstance(ord, Hashable) or ord not in orders:
        raise Unsupported(f"order {ord!r} in {dimensions} dimensions")
    return reduce("norm", array, axis, None, keepdims, row=orders[ord])
