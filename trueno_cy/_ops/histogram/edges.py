"""The edges of a histogram's bins, as NumPy chooses them."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._ops.reduce.api import minmax
from trueno_cy.errors import InvalidInputError, ShapeError


def _plain(edges: Any) -> NDArray[Any]:
    if type(edges) is not np.ndarray or not validation.is_numeric(edges.dtype):
        raise Unsupported("edges that are not plain numbers")
    return edges


def _finite(function: str, whose: str, low: Any, high: Any) -> tuple[Any, Any]:
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InvalidInputError(f"{function}: {whose} [{low}, {high}] is not finite")
    return low, high


def of_vector(a: NDArray[Any], bins: Any, limits: Any) -> NDArray[Any]:
    """Return the edges of `histogram`. Unless `bins` names a rule, only the extremes matter."""
    if not isinstance(bins, str):
        bins = bins if type(bins) is int else host_array(bins, "histogram")
        if type(bins) is not int and bins.ndim:
            return _listed("histogram", np.asarray(bins))
        if limits is None and a.size:
            limits = _finite("histogram", "the data's range", *minmax(a))
        a = np.empty(0, a.dtype)
    try:
        return _plain(np.histogram_bin_edges(a, bins, limits))
    except ValueError as error:
        raise InvalidInputError(f"histogram: {error}") from None


def _even(function: str, count: Any, limits: Any, extremes: Any) -> NDArray[Any]:
    if not hasattr(count, "__index__") or np.asarray(count).dtype.kind not in "iu":
        raise TypeError(f"{function}: a number of bins must be an integer, got {count!r}")
    if count < 1:
        raise InvalidInputError(f"{function}: a number of bins must be positive, got {count}")
    if limits is None:
        low, high = _finite(function, "the data's range", *extremes)
    else:
        low, high = _finite(function, "the range", *limits)
        if low > high:
            raise InvalidInputError(f"{function}: the range [{low}, {high}] must not fall")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return _plain(np.linspace(low, high, operator.index(count) + 1))


def _listed(function: str, edges: NDArray[Any]) -> NDArray[Any]:
    if edges.ndim != 1:
        raise ShapeError(f"{function}: the edges in bins must be a vector, got shape {edges.shape}")
    if (_plain(edges)[:-1] > edges[1:]).any():
        raise InvalidInputError(f"{function}: the edges in bins must not fall")
    return edges


def _for_each_axis(function: str, name: str, entries: Any, ndim: int) -> Any:
    if len(entries) != ndim:
        raise ShapeError(f"{function}: {name} has {len(entries)} entries, for {ndim} coordinates")
    return entries


def length_of(bins: Any) -> int | None:
    try:
        return len(bins)
    except TypeError:
        return None


def of_grid(
    function: str, columns: list[NDArray[Any]], table: NDArray[Any] | None, bins: Any, ranges: Any
) -> list[NDArray[Any]]:
    """Return the edges on each axis. `table` holds the columns, if they came as one array."""
    ndim, dtype = len(columns), np.result_type(*columns)
    bins = _for_each_axis(
        function, "bins", [bins] * ndim if length_of(bins) is None else bins, ndim
    )
    ranges = _for_each_axis(function, "range", [None] * ndim if ranges is None else ranges, ndim)
    of_table = None
    edges = []
    for axis, column in enumerate(columns):
        entry, extremes = bins[axis], (0, 1)
        if type(entry) is not int and (listed := host_array(entry, function)).ndim:
            edges.append(_listed(function, listed))
            continue
        if ranges[axis] is None and column.size:
            if table is not None and of_table is None:
                of_table = minmax(table, axis=0)
            ends = minmax(column) if of_table is None else (end[axis] for end in of_table)
            extremes = tuple(map(dtype.type, ends))
        edges.append(_even(function, entry, ranges[axis], extremes))
    return edges
