"""Distances between points."""

from __future__ import annotations

import functools
import math
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import empty_beside, numeric_array, prepare_out, write_out
from trueno_cy._dispatch.operation import operation
from trueno_cy._dispatch.scipy_names import WithSciPyNames
from trueno_cy._dispatch.validation import Out, Shape
from trueno_cy._ops.distance import cpu
from trueno_cy._ops.distance.cpu import METRICS
from trueno_cy.errors import InvalidInputError, ShapeError

__all__ = ["cdist"]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class _Cdist(WithSciPyNames):
    _our_names: ClassVar = {"XA": "a", "XB": "b"}

    def _plan(self, a: Any, b: Any, metric: Any = "euclidean") -> Any:
        if not all(x.size and validation.is_numeric(x.dtype) for x in (a, b)):
            return None
        dtype = plan_of(a.shape, b.shape, a.dtype, b.dtype)[1]
        return functools.partial(cpu.distances, dtype == _FLOAT32, _code_of(metric))


def _code_of(metric: Any) -> int:
    if not isinstance(metric, str) or metric.lower() not in METRICS:
        known = "'euclidean', 'sqeuclidean', 'cosine', 'cityblock'"
        raise InvalidInputError(f"cdist: metric must be one of {known}, got {metric!r}")
    return METRICS[metric.lower()]


@validation.cached_plan
def plan_of(a: Shape, b: Shape, *dtypes: np.dtype[Any]) -> tuple[Shape, np.dtype[Any]]:
    """Return the shape and the dtype of the result. A length that Dask does not know is NaN."""
    if len(a) != 2 or len(b) != 2 or abs(a[1] - b[1]) > 0:
        raise ShapeError(
            f"cdist: a and b must be 2-D with the same number of columns, got shapes {a} and {b}"
        )
    return (a[0], b[0]), _FLOAT32 if np.result_type(*dtypes).char == "f" else _FLOAT64


@fork("measure_all")
def _run(a: NDArray[Any], b: NDArray[Any], dtype: np.dtype[Any], metric: int, out: Out) -> Any:
    """Return the distances, in `out` if the kernel can write there."""
    result = prepare_out((len(a), len(b)), dtype, out, beside=(a, b))
    cpu.measure_all(a, b, result, metric)
    return result


@operation(
    kind=_Cdist,
    inputs=2,
    flops=lambda a, b, size: 3 * size * math.prod(a[-1:]),
    gpu=_run,
    dask="products.cdist",
)
def cdist(
    a: ArrayLike,
    b: ArrayLike,
    metric: Literal["euclidean", "sqeuclidean", "cosine", "cityblock"] = "euclidean",
    *,
    out: Out = None,
) -> Any:
    """The distance from each row of `a` to each row of `b`, as ``scipy.spatial.distance.cdist``.

    Unlike SciPy's, it keeps float32. It works on differences, so equal rows give exactly 0, and the
    result is within 32 eps however far the points are from the origin: relative to the distance, or
    for "cosine" absolutely. The cosine distance of a row of zeros is NaN.

    Parameters
    ----------
    a, b : array_like
        Matrices with a point in each row. SciPy's names ``XA`` and ``XB`` work too.
    metric : {"euclidean", "sqeuclidean", "cosine", "cityblock"}, optional
        The kind of distance.
    out : ndarray, optional
        Where to write the result. If it is float64, so is the arithmetic.

    Returns
    -------
    ndarray
        Of shape ``(len(a), len(b))``.

    Examples
    --------
    >>> tc.cdist([[0.0, 0.0]], [[3.0, 4.0], [0.0, 1.0]])
    array([[5., 1.]])
    """
    code = _code_of(metric)
    devices.is_on_device("cdist", {"a": a, "b": b, "out": out})
    x, y = numeric_array("cdist", "a", a), numeric_array("cdist", "b", b)
    shape, dtype = plan_of(x.shape, y.shape, x.dtype, y.dtype)
    if out is not None:
        validation.check_out("cdist", out, shape)
        validation.check_cast_to_out("cdist", dtype, out.dtype, "same_kind")
        # As in SciPy, a float64 `out` gets float64's accuracy.
        dtype = _FLOAT64 if out.dtype.char == "d" else dtype
    if x.size and y.size:
        result = write_out(_run(x, y, dtype, code, out), out)
    else:
        result = empty_beside(x, shape, dtype)
        result[...] = np.nan if code == METRICS["cosine"] else 0
        result = write_out(result, out)
    if array_types.is_masked(a) or array_types.is_masked(b):
        mask = np.logical_or.outer(_masked_rows(a), _masked_rows(b))
        if out is None:
            return np.ma.MaskedArray(result, mask)
        if array_types.is_masked(out):
            result.mask = mask
    return result


def _masked_rows(points: Any) -> Any:
    return np.ma.getmaskarray(points).any(axis=1)
