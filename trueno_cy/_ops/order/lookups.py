"""Looking values up in a sorted table."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.interop import in_drop_in
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.order import search
from trueno_cy._ops.order.operands import DTYPES, keeps_mask, numbers
from trueno_cy.errors import InvalidInputError, ShapeError


class Searchsorted(search.SearchsortedOperation, PythonOperation):
    """The public `searchsorted`."""


class Digitize(search.DigitizeOperation, PythonOperation):
    """The public `digitize`."""


class Interp(search.InterpOperation, PythonOperation):
    """The public `interp`."""


def _vector(function: str, name: str, a: Any, method: str = "") -> NDArray[Any]:
    if (array := numbers(a, method)).ndim != 1:
        raise ShapeError(f"{function}: {name} must have one axis, got shape {array.shape}")
    return array


def _with_mask(result: Any, values: Any) -> Any:
    return np.ma.MaskedArray(result, np.ma.getmask(values).copy())


@operation(np.searchsorted, Searchsorted, dtypes=DTYPES, inputs=2)
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> Any:
    """Return where values would go in a sorted vector, like `numpy.searchsorted`.

    Parameters
    ----------
    a : array_like
        A vector in ascending order, with any NaNs last.
    v : array_like
        The values to place.
    side : {"left", "right"}, optional
        Whether a value goes before or after the elements that equal it.
    sorter : array_like, optional
        The indices that sort `a`, if it is not sorted.

    Returns
    -------
    ndarray or scalar
        An index for each element of `v`.

    Examples
    --------
    >>> tc.searchsorted([10, 20, 20, 30], [20, 25, 99])
    array([1, 3, 4])
    """
    if keeps_mask(v):
        return _with_mask(searchsorted(a, np.asarray(v), side, sorter), v)
    table, values = _vector("searchsorted", "a", a, "searchsorted"), numbers(v)
    if side not in ("left", "right"):
        raise InvalidInputError(f"searchsorted: side must be 'left' or 'right', got {side!r}")
    order = None if sorter is None else numbers(sorter)
    return search.searchsorted(table, values, side == "right", order, in_drop_in.get())


@operation(np.digitize, Digitize, dtypes=DTYPES, inputs=2)
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Any:
    """Return the bin that each value falls in, like `numpy.digitize`.

    Parameters
    ----------
    x : array_like
        The values.
    bins : array_like
        The edges, in ascending or descending order.
    right : bool, optional
        Whether a bin holds its greater edge, rather than its lesser one.

    Returns
    -------
    ndarray or scalar
        For each element of `x`, from 0 before the first edge to ``len(bins)`` after the last.

    Examples
    --------
    >>> tc.digitize([0.2, 6.4, 3.0, 1.6], [0, 1, 2.5, 4, 10])
    array([1, 4, 3, 2])
    """
    if keeps_mask(x):
        return _with_mask(digitize(np.asarray(x), bins, right), x)
    edges = _vector("digitize", "bins", bins)
    if (result := search.digitize(numbers(x), edges, bool(right))) is not None:
        return result
    if np.isnan(edges).any():
        raise Unsupported("an edge that is NaN")
    raise InvalidInputError("digitize: bins must be monotonically increasing or decreasing")


@operation(np.interp, Interp, dtypes=("float64",), inputs=3)
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Any:
    """Interpolate linearly between points, like `numpy.interp`.

    Parameters
    ----------
    x : array_like
        Where to interpolate.
    xp : array_like
        The positions of the points, in ascending order unless there is a `period`.
    fp : array_like
        The values at the points.
    left, right : float, optional
        The results before the first point and after the last; by default their values.
    period : float, optional
        The period of the positions, as for angles.

    Returns
    -------
    ndarray or scalar
        A float64 for each element of `x`.

    Examples
    --------
    >>> tc.interp([0, 1.5, 2.75], [1, 2, 3], [30, 20, 0])
    array([30., 25.,  5.])
    """
    if keeps_mask(x):
        return _with_mask(interp(np.asarray(x), xp, fp, left, right, period), x)
    places, points, heights = numbers(x), _vector("interp", "xp", xp), _vector("interp", "fp", fp)
    if len(points) != len(heights) or len(points) == 0:
        raise ShapeError(
            f"interp: xp and fp must have the same length, of 1 or more, "
            f"got {len(points)} and {len(heights)}"
        )
    left, right, period = (
        None if value is None else validation.real_scalar("interp", name, value)
        for name, value in (("left", left), ("right", right), ("period", period))
    )
    if period == 0:
        raise InvalidInputError("interp: period must not be zero")
    result = search.interp(places, points, heights, left, right, period or 0, in_drop_in.get())
    if result is None:
        raise Unsupported("points that do not ascend, or only one, or far more than x")
    return result
