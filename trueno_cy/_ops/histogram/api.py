"""Histograms in any number of dimensions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.bincount.cpu import count_all
from trueno_cy._ops.histogram import cpu, edges
from trueno_cy._ops.reduce.api import minmax
from trueno_cy.errors import ShapeError

__all__ = ["histogram", "histogram2d", "histogramdd"]

Array = NDArray[Any]


class Histogram(PythonOperation):
    def __init__(self, function: Callable[..., Any], numpy_func: Callable[..., Any]) -> None:
        super().__init__(function, numpy_func)
        self.possible_errors = 0  # NumPy takes the calls that have any


def _numbers(function: str, name: str, a: Any, kinds: str = "iuf") -> Array:
    array = host_array(a, function)
    if devices.runs_on_gpu(array):
        raise Unsupported("counting")
    dtype = array.real.dtype if array.dtype.kind == "c" else array.dtype
    if array.dtype.kind not in kinds or not validation.is_numeric(dtype):
        raise NoKernel(f"no kernel for {name} of {array.dtype}")
    return np.asarray(array)


def _weights(function: str, weights: Any, shape: tuple[int, ...], kinds: str) -> Array | None:
    terms = None if weights is None else _numbers(function, "weights", weights, kinds)
    if terms is not None and terms.shape != shape:
        raise ShapeError(f"{function}: weights has shape {terms.shape}, but {shape} is needed")
    return terms


def _count(columns: list[Array], limits: list[Array], weights: Array | None) -> Array:
    slots = cpu.count(columns, limits, weights)
    if slots is None:
        raise Unsupported("edges that are NaN, too few, too many, or integers beyond 2**53")
    return slots


def _without_errors(compute: Callable[..., Array]) -> Callable[..., Array]:
    """Leave a call to NumPy if it would warn, as of the density of nothing."""

    @functools.wraps(compute)
    def guarded(*arguments: Any) -> Array:
        try:
            with np.errstate(all="raise"):
                return compute(*arguments)
        except FloatingPointError as error:
            raise Unsupported(str(error)) from None

    return guarded


@_without_errors
def _sums(a: Array, limits: Array, weights: Array) -> Array:
    """Return the sums of the weights, in their own dtype."""
    dtype = weights.dtype.newbyteorder("=")
    if dtype.kind == "c":
        parts = [_sums(a, limits, part) for part in (weights.real, weights.imag)]
        return np.stack(parts, axis=-1).view(dtype)[:, 0].copy()
    if dtype.kind != "f" and a.size and max(abs(int(x)) for x in minmax(weights)) * a.size >= 2**53:
        raise Unsupported("integer weights whose sums float64 may not hold")
    slots = _count([a], [limits], weights)
    sums = slots[1:-1].astype(dtype)
    # NumPy's running totals spread an infinity to other bins, and its integers wrap.
    if not (np.isfinite(slots) if dtype.kind == "f" else sums == slots[1:-1]).all():
        raise Unsupported(f"sums of weights that {dtype} cannot hold")
    return sums


def _counts(a: Array, limits: Array) -> Array:
    values = 1 << 8 * a.itemsize
    if a.dtype.kind == "f" or a.size < 16 * values:
        return _count([a], [limits], None)[1:-1].copy()
    # Pixels lie on the edges, where binning is slowest. So count each value, and bin the values.
    often = count_all(a.view(a.dtype.str.replace("i", "u")), values)
    each = np.arange(values).astype(a.dtype)
    return _count([each], [limits], often)[1:-1].astype(np.intp)


@_without_errors
def _density(counts: Array, limits: Array) -> Array:
    density: Array = counts / (limits[1:] - limits[:-1]).astype(float) / counts.sum()
    return density


@operation(np.histogram, Histogram)
def histogram(
    a: ArrayLike,
    bins: int | str | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Count the values in each bin, like ``numpy.histogram``.

    Parameters
    ----------
    a : array_like
        The values, in any shape. Those outside the bins are left out.
    bins : int, str or array_like, optional
        A number of equal bins, a rule of `numpy.histogram_bin_edges`, or the edges in order.
        A bin includes its lower edge, and the last one its upper edge too.
    range : pair of floats, optional
        The outer edges of equal bins; by default, the smallest and the largest value.
    density : bool, optional
        Whether to scale the result so that its integral is 1.
    weights : array_like, optional
        What each value adds to its bin, in place of 1.

    Returns
    -------
    counts : ndarray
        Integers, or sums in the dtype of `weights`, or densities.
    edges : ndarray
        One more than there are bins.

    Examples
    --------
    >>> tc.histogram([0.5, 1.0, 1.5, 4.0], bins=4, range=(0, 4))
    (array([1, 2, 0, 1]), array([0., 1., 2., 3., 4.]))
    """
    values = _numbers("histogram", "a", a)
    terms = _weights("histogram", weights, values.shape, "iufc")
    if terms is not None and isinstance(bins, str):
        raise TypeError(f"histogram: bins={bins!r} cannot choose the bins for weighted values")
    limits = edges.of_vector(values, bins, range)
    counts = _counts(values, limits) if terms is None else _sums(values, limits, terms)
    return _density(counts, limits) if density else counts, limits


@_without_errors
def _grid_density(counts: Array, limits: list[Array]) -> Array:
    total = counts.sum()
    for axis, own in enumerate(limits):
        counts = counts / (own[1:] - own[:-1]).reshape(-1, *[1] * (len(limits) - 1 - axis))
    counts /= total
    return counts


def _on_grid(
    function: str, columns: list[Array], table: Array | None, *options: Any
) -> tuple[Array, list[Array]]:
    bins, ranges, density, weights = options
    terms = _weights(function, weights, columns[0].shape, "biuf")
    limits = edges.of_grid(function, columns, table, bins, ranges)
    slots = _count(columns, limits, terms).astype(float, copy=False)
    counts = slots.reshape([own.size + 1 for own in limits])[(slice(1, -1),) * len(limits)]
    return _grid_density(counts, limits) if density else counts, limits


@operation(np.histogram2d, Histogram, inputs=2)
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Count the points in each cell of a plane grid, like ``numpy.histogram2d``.

    Parameters
    ----------
    x, y : array_like
        Vectors of the points' coordinates.
    bins : int, array_like or pair of them, optional
        A number of equal bins, or the edges in order; either for both axes or for each.
    range : array_like, optional
        ``[(x_low, x_high), (y_low, y_high)]``, the outer edges of equal bins.
    density : bool, optional
        Whether to scale the result so that its integral is 1.
    weights : array_like, optional
        What each point adds to its cell, in place of 1.

    Returns
    -------
    counts : ndarray
        float64, with a row for each bin of `x`.
    x_edges, y_edges : ndarray
        The edges on each axis.

    Examples
    --------
    >>> tc.histogram2d([0, 0, 1], [0, 1, 1], bins=2)[0]
    array([[1., 1.],
           [0., 1.]])
    """
    columns = [_numbers("histogram2d", "x", x), _numbers("histogram2d", "y", y)]
    if columns[0].ndim == 0 or columns[1].ndim == 0:
        raise TypeError("histogram2d: x and y must be vectors, got a single number")
    if columns[0].ndim != 1 or columns[0].shape != columns[1].shape:
        shapes = f"{columns[0].shape} and {columns[1].shape}"
        raise ShapeError(f"histogram2d: x and y must be vectors of one length, got shapes {shapes}")
    if edges.length_of(bins) not in (None, 1, 2):
        bins = [host_array(bins, "histogram2d")] * 2
    counts, limits = _on_grid("histogram2d", columns, None, bins, range, density, weights)
    return counts, limits[0], limits[1]


@operation(np.histogramdd, Histogram)
def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Count the points in each cell of a grid, like ``numpy.histogramdd``.

    Parameters
    ----------
    sample : ndarray or sequence of vectors
        An array with a row for each point, or a list with a vector for each coordinate.
    bins : int or sequence, optional
        A number of equal bins, or for each axis such a number or the edges in order.
    range : sequence, optional
        For each axis, the outer edges of equal bins, or None for the extremes of the data.
    density : bool, optional
        Whether to scale the result so that its integral is 1.
    weights : array_like, optional
        What each point adds to its cell, in place of 1.

    Returns
    -------
    counts : ndarray
        float64, with an axis for each coordinate.
    edges : list of ndarrays
        The edges on each axis.

    Examples
    --------
    >>> points = np.array([[0.0, 0, 0], [1, 1, 1], [1, 1, 0.9]])
    >>> tc.histogramdd(points, bins=(2, 1, 2))[0][:, 0]
    array([[1., 0.],
           [0., 2.]])
    """
    table = None
    if isinstance(sample, np.ndarray):
        table = _numbers("histogramdd", "sample", sample)
        table = table[:, None] if table.ndim == 1 else table
        columns = list(table.T) if table.ndim == 2 else []
    elif not isinstance(sample, list | tuple):
        raise Unsupported(f"a sample of type {type(sample).__name__}")
    elif sample and np.isscalar(sample[0]):
        columns = [_numbers("histogramdd", "sample", sample)]
    else:
        columns = [_numbers("histogramdd", "sample", column) for column in sample]
    if not columns or any(x.ndim != 1 or x.shape != columns[0].shape for x in columns):
        raise Unsupported("a sample that is no table of points")
    return _on_grid("histogramdd", columns, table, bins, range, density, weights)
