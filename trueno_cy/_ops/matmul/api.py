"""Matrix products, and the statistics that are built on them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.planned import PlannedOperation
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.elementwise.call import run_loop
from trueno_cy._ops.elementwise.table import OPS
from trueno_cy._ops.matmul import covariance
from trueno_cy._ops.matmul.call import Matmul, matmul_of_arrays, multiply, product_flops
from trueno_cy.errors import InvalidInputError

__all__ = ["corrcoef", "cov", "matmul", "outer"]


@operation(
    np.matmul,
    Matmul,
    dtypes=("float32", "float64", "int32", "int64", "complex64", "complex128"),
    inputs=2,
    flops=product_flops,
    gpu=multiply,
    dask="products.matmul",
    wraps_tensors=True,
)
def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Out | tuple[Out] = None, **keywords: Any) -> Any:
    """The product of two matrices, of a matrix and a vector, or of stacks of them.

    On random data the error is within 32 eps times the sum of the products' magnitudes, at any
    inner length. Integers wrap. With bools, NumPy does the work.

    Parameters
    ----------
    x1, x2 : array_like
        Vectors, or matrices in the last two axes. The other axes broadcast.
    out : ndarray, optional
        Where to write the result.
    **keywords
        Those of ``numpy.matmul``, which then does the work.

    Returns
    -------
    ndarray or scalar
        Of the shape and dtype that ``numpy.matmul`` gives.

    Examples
    --------
    >>> tc.matmul([[1, 2], [3, 4]], [10, 1])
    array([12, 34])
    """
    for keyword in keywords:
        raise Unsupported(f"the {keyword} keyword")
    if type(out) is tuple:
        if len(out) != 1:
            raise InvalidInputError(f"matmul: the out tuple must have one entry, got {len(out)}")
        (out,) = out
    a, b = _factor(x1), _factor(x2)
    devices.is_on_device("matmul", {"x1": a, "x2": b, "out": out})
    return matmul_of_arrays(a, b, out)


def _factor(x: Any) -> Any:
    return host_array(x, "__array_ufunc__" if hasattr(x, "__array_ufunc__") else "__array_wrap__")


class _Outer(PlannedOperation, PythonOperation):
    def _plan(self, a: Any, b: Any) -> Any:
        if a.ndim == b.ndim == 1 and all(map(validation.is_numeric_or_complex, (a.dtype, b.dtype))):
            return lambda a, b: elementwise.multiply(a[:, None], b)
        return None


@operation(
    np.outer,
    _Outer,
    dtypes=OPS["multiply"].dtypes,
    inputs=2,
    flops=lambda a, b, size: size,
    gpu=run_loop,
    fuses="elementwise",
    error_name="multiply",
)
def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> Any:
    """The product of every element of `a` with every element of `b`, correctly rounded.

    Parameters
    ----------
    a, b : array_like
        The inputs, which are flattened.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray
        Of shape ``(a.size, b.size)``.

    Examples
    --------
    >>> tc.outer([1, 2], [10, 20])
    array([[10, 20],
           [20, 40]])
    """
    x, y = host_array(a, "__array_function__"), host_array(b, "__array_function__")
    devices.is_on_device("outer", {"a": x, "b": y, "out": out})
    if isinstance(out, np.ndarray | devices.DeviceArrayBase) and np.ndim(out) <= 2:
        validation.check_out("outer", out, (x.size, y.size), may_be_larger=True)
    return elementwise.multiply(x.reshape(x.size, 1), y.reshape(1, y.size), out=out)


@operation(np.cov, inputs=2, flops=covariance.flops, gpu=multiply, dask="products.covariance")
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    """The covariance matrix, as accurate as `matmul` whatever the means; exactly 0 for a constant.

    Parameters
    ----------
    m : array_like
        The observations of one variable, or a matrix of those of several.
    y : array_like, optional
        More variables, in the same form.
    rowvar : bool, optional
        Whether each row is a variable. Otherwise each column is.
    bias : bool, optional
        Whether to divide by the number of observations, rather than by one less.
    ddof : int, optional
        The divisor is the number of observations minus this, whatever `bias` is.
    fweights, aweights : array_like, optional
        As in ``numpy.cov``, which then does the work.
    dtype : dtype, optional
        The dtype of the result; by default, at least float64.

    Returns
    -------
    ndarray
        A row and a column for each variable.

    Examples
    --------
    >>> tc.cov([1.0, 2.0, 3.0], [6.0, 4.0, 2.0])
    array([[ 1., -2.],
           [-2.,  4.]])
    """
    if fweights is not None or aweights is not None:
        raise Unsupported("weights")
    if ddof is None:
        ddof = 1 if bias == 0 else 0
    elif not validation.real_scalar("cov", "ddof", ddof).is_integer():
        raise InvalidInputError(f"cov: ddof must be integer, got {ddof!r}")
    groups, result = covariance.variables_of("cov", rowvar, dtype, m=m, y=y)
    return covariance.covariance(groups, result, int(ddof))


@operation(np.corrcoef, inputs=2, flops=covariance.flops, gpu=multiply, dask="products.covariance")
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Any:
    """Pearson's correlations, within 32 eps whatever the means and scales; NaN for a constant.

    Parameters
    ----------
    x : array_like
        The observations of one variable, or a matrix of those of several.
    y : array_like, optional
        More variables, in the same form.
    rowvar : bool, optional
        Whether each row is a variable. Otherwise each column is.
    dtype : dtype, optional
        The dtype of the result; by default, at least float64.

    Returns
    -------
    ndarray
        A row and a column for each variable.

    Examples
    --------
    >>> tc.corrcoef([1.0, 2.0, 3.0], [6.0, 4.0, 2.0]).round(4)
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return covariance.correlation(*covariance.variables_of("corrcoef", rowvar, dtype, x=x, y=y))
