"""Vector and matrix norms."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.validation import Axes
from trueno_cy._ops.reduce.call import Reduction, reduce, reduction
from trueno_cy._ops.reduce.table import REDUCERS

# By the order and the number of axes.
_ROWS: dict[tuple[Any, int], str] = {(1, 1): "norm_1", (np.inf, 1): "norm_inf"}
_ROWS |= dict.fromkeys([(None, 1), (2, 1), (None, 2), ("fro", 2), ("f", 2)], "norm_2")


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
    if not isinstance(ord, Hashable) or (ord, dimensions) not in _ROWS:
        raise NoKernel(f"order {ord!r} in {dimensions} dimensions")
    return reduce("norm", array, axis, None, keepdims, row=_ROWS[ord, dimensions])


_public: Any = norm
_of_row = {
    x: Reduction(_public._attempt, REDUCERS[x], np.linalg.norm, 2) for x in {*_ROWS.values()}
}
_public._by_order = {key: _of_row[row] for key, row in _ROWS.items()}
