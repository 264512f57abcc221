"""Matrix products, and the statistics that are built on them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import operation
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
    dtypes=("float32", "float64", "int32", "int64"),
    inputs=2,
    flops=product_flops,
    gpu=multiply,
    dask="products.matmul",
    wraps_tensors=True,
)
def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Out | tuple[Out] = None, **keywords: Any) -> Any:
    """The product of two matrices, of a matrix and a vector, or of stacks of them.

    The arguments are those of ``numpy.matmul``. On random data the error is within 32 eps times
    the sum of the products' magnitudes, at any inner length. Integers wrap. With bools, complex
    numbers or a keyword other than `out`, NumPy does the work.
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


@operation(
    np.outer,
    dtypes=OPS["multiply"].dtypes,
    inputs=2,
    flops=lambda a, b, size: size,
    gpu=run_loop,
    fuses="elementwise",
    error_name="multiply",
)
def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> Any:
    """The product of every element of `a` with every element of `b`, correctly rounded.

    The arguments are those of ``numpy.outer``.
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

    The arguments are those of ``numpy.cov``. With weights, NumPy does the work.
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

    The arguments are those of ``numpy.corrcoef``.
    """
    return covariance.correlation(*covariance.variables_of("corrcoef", rowvar, dtype, x=x, y=y))
