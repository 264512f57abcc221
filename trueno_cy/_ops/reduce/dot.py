"""`dot`, which is a reduction for vectors and a product for matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import devices
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops.matmul.call import dot_of_arrays, product_flops, with_matrices
from trueno_cy._ops.reduce.call import reduce, reduction
from trueno_cy.errors import ShapeError

__all__ = ["dot"]


@with_matrices
@reduction(np.dot, inputs=2, flops=product_flops, dask="products.dot")
def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> Any:
    """The sum of products over the last axis of `a` and the last but one, or the only, of `b`.

    For two vectors the error is within 32 eps times the sum of the products' magnitudes, at any
    length. Matrices are multiplied as by `matmul`.

    Parameters
    ----------
    a, b : array_like
        Vectors, matrices or arrays of more axes. A scalar multiplies the other argument.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of the shape and dtype that ``numpy.dot`` gives.

    Examples
    --------
    >>> tc.dot([1.0, 2.0], [3.0, 4.0])
    np.float64(11.0)
    """
    devices.is_on_device("dot", {"a": a, "b": b, "out": out})
    x, y = host_array(a, "__array_wrap__"), host_array(b, "__array_wrap__")
    if x.ndim and y.ndim and x.shape[-1] != y.shape[-min(y.ndim, 2)]:
        raise ShapeError(f"dot: a of shape {x.shape} and b of shape {y.shape} are not aligned")
    if (x.ndim, y.ndim) != (1, 1):
        return dot_of_arrays(x, y, out)
    return reduce("dot", x, None, out, b=y)
