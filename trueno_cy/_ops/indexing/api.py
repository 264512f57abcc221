"""The functions that select by indices or by a mask. NumPy words their errors."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.dtypes import ALL_DTYPES
from trueno_cy._dispatch import interop, registry, validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import F, PythonOperation, operation
from trueno_cy._dispatch.validation import Axes, Out
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.indexing import cpu
from trueno_cy._ops.reduce import api as reductions

__all__ = ["compress", "count_nonzero", "flatnonzero", "nonzero", "take", "take_along_axis"]

_SHORT = 4096  # elements, which NumPy converts sooner than we can plan
_SLAB = 1 << 22  # elements whose truth is held at once


def _selecting(numpy_func: Any, fast_path: type, **fields: Any) -> Callable[[F], F]:
    kind = type(fast_path.__name__, (fast_path, PythonOperation), {})
    return operation(
        numpy_func,
        kind,
        dtypes=tuple(x.name for x in ALL_DTYPES),
        flops=(0, 0),
        exact=True,
        **fields,
    )


def _on_host(a: Any, method: str) -> NDArray[Any]:
    array = host_array(a, method)
    if devices.runs_on_gpu(array):
        raise Unsupported("indexing")
    return np.asarray(array)


def _table(a: Any, method: str) -> NDArray[Any]:
    """NumPy gives what it takes from a subclass that class, even from a memory map."""
    if isinstance(a, np.ndarray) and type(a) is not np.ndarray:
        raise Unsupported(f"an argument of type {type(a).__name__}")
    return _on_host(a, method)


def _axis(axis: Any) -> Any:
    return operator.index(axis) if isinstance(axis, np.integer) else axis


def _done(result: Any, a: Any) -> Any:
    if result is None and isinstance(a, np.ndarray) and not validation.is_numeric(a.dtype):
        raise Unsupported(f"no kernel for {a.dtype}")
    if result is None:
        raise Unsupported("an empty array, another array type, a cast into out, or a mistake")
    return result


@_selecting(np.take, cpu.Take, inputs=2, unconverted=("indices",), numpy_masks=True)
def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Out = None, mode: str = "raise"
) -> Any:
    """Take the elements at some indices along an axis, like ``numpy.take``.

    Parameters
    ----------
    a : array_like
        The array to take from.
    indices : array_like of ints
        Their axes replace `axis` in the result. Negative ones count from the end.
    axis : int, optional
        By default `a` is read as a vector, in C order.
    out : ndarray, optional
        Where to write the result.
    mode : {"raise", "wrap", "clip"}, optional
        An index out of range raises `IndexError` before `out` is written, wraps around, or
        becomes the nearest end. With "clip", every negative index is 0.

    Returns
    -------
    ndarray
        The elements, in C order and with the dtype of `a`.

    Examples
    --------
    >>> tc.take([[1, 2], [3, 4], [5, 6]], [2, 0], axis=0)
    array([[5, 6],
           [1, 2]])
    """
    if isinstance(a, devices.DeviceArrayBase):
        return a.take(indices, axis, out, mode)
    table, places = _table(a, "take"), _on_host(indices, "take")
    return _done(cpu.take(table, places, _axis(axis), out, mode), a)


@_selecting(
    np.take_along_axis, cpu.TakeAlongAxis, inputs=2, unconverted=("indices",), numpy_masks=True
)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    """Index each line along an axis with its own indices, like ``numpy.take_along_axis``.

    Parameters
    ----------
    arr : array_like
        The array to take from.
    indices : array_like of ints
        As from ``argsort``. They have as many axes as `arr`, and the other axes broadcast.
    axis : int or None, optional
        The axis of the lines. With None, `arr` is read as a vector.

    Returns
    -------
    ndarray
        An element for each index.

    Examples
    --------
    >>> tc.take_along_axis([[1, 9], [8, 2]], [[1], [0]], axis=1)
    array([[9],
           [8]])
    """
    if devices.runs_on_gpu(arr, indices):
        raise Unsupported("indexing")
    if not interop.in_drop_in.get():  # NumPy's takes no lists
        arr, indices = (x if hasattr(x, "ndim") else np.asarray(x) for x in (arr, indices))
        if type(indices) is np.ndarray and indices.dtype.kind not in "iu":
            raise IndexError(f"take_along_axis: indices must be integers, got {indices.dtype}")
    return _done(cpu.take_along_axis(arr, indices, _axis(axis)), arr)


def _compress_method(a: Any, condition: Any, axis: Any = None, out: Out = None) -> Any:
    return registry.wrapper_of(np.compress)(condition, a, axis, out)


@_selecting(
    np.compress,
    cpu.Compress,
    inputs=2,
    unconverted=("condition",),
    numpy_masks=True,
    method=_compress_method,
)
def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None) -> Any:
    """Keep the slices along an axis for which a condition holds, like ``numpy.compress``.

    Parameters
    ----------
    condition : array_like
        A vector of truth values. Slices beyond its end are left out.
    a : array_like
        The array to select from.
    axis : int, optional
        By default `a` is read as a vector, in C order.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray
        The slices, in C order and with the dtype of `a`.

    Examples
    --------
    >>> tc.compress([True, False, True], [[1, 2, 3], [4, 5, 6]], axis=1)
    array([[1, 3],
           [4, 6]])
    """
    truths, table = _on_host(condition, "compress"), _table(a, "compress")
    return _done(cpu.compress(truths, table, _axis(axis), out), a)


@_selecting(np.nonzero, cpu.Nonzero, numpy_masks=True)
def nonzero(a: ArrayLike) -> Any:
    """Return the indices of the elements that are not zero, like ``numpy.nonzero``.

    Parameters
    ----------
    a : array_like
        An array with at least one axis. NaN is not zero.

    Returns
    -------
    tuple of ndarrays
        A vector of indices for each axis, with the elements in C order.

    Examples
    --------
    >>> tc.nonzero([[0, 7], [5, 0]])
    (array([0, 1]), array([1, 0]))
    """
    return _done(cpu.nonzero(_on_host(a, "nonzero")), a)


@_selecting(np.flatnonzero, cpu.Flatnonzero, numpy_masks=True)
def flatnonzero(a: ArrayLike) -> Any:
    """Return the flat indices of the elements that are not zero, like ``numpy.flatnonzero``.

    Parameters
    ----------
    a : array_like
        It is read as a vector, in C order.

    Returns
    -------
    ndarray
        The indices, in rising order.

    Examples
    --------
    >>> tc.flatnonzero([[0, 7], [5, 0]])
    array([1, 2])
    """
    return _done(cpu.flatnonzero(_on_host(a, "nonzero")), a)


def _count_by_slabs(a: NDArray[Any], axes: tuple[int, ...]) -> NDArray[Any]:
    """Return the counts with their reduced axes kept."""
    if a.size <= _SLAB:
        counts: NDArray[Any] = reductions.sum(elementwise.not_equal(a, 0), axes, keepdims=True)
        return counts
    slowest = max(range(a.ndim), key=lambda axis: (a.shape[axis] > 1, abs(a.strides[axis])))
    step = max(_SLAB * a.shape[slowest] // a.size, 1)
    counts = np.zeros_like(a, np.intp, shape=validation.reduced_shape(a.shape, axes, True))
    for start in range(0, a.shape[slowest], step):
        slab = (slice(None),) * slowest + (slice(start, start + step),)
        counts[... if slowest in axes else slab] += _count_by_slabs(a[slab], axes)
    return counts


class CountNonzero(cpu.CountNonzero):
    @staticmethod
    def _count_along(a: NDArray[Any], axis: Any, keepdims: Any) -> Any:
        if axis is None and keepdims is False:
            return cpu.count_nonzero(a)
        if a.dtype.kind not in "biufc" or a.ndim == 0 or type(keepdims) is not bool:
            return None
        try:
            if a.size <= _SHORT or a.dtype.kind == "b":
                return reductions.sum(a.astype(bool, copy=False), axis, keepdims=keepdims)
            axes = validation.axes_of("count_nonzero", axis, a.ndim)
        except (TypeError, ValueError):
            return None
        counts = _count_by_slabs(a, axes)
        return counts if keepdims else counts.squeeze(axes).copy("K")[()]


@_selecting(np.count_nonzero, CountNonzero)
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """Count the elements that are not zero, like ``numpy.count_nonzero``.

    Parameters
    ----------
    a : array_like
        The input. NaN is not zero.
    axis : int or tuple of ints, optional
        The axes to count along; by default, all.
    keepdims : bool, optional
        Whether those axes stay, with length 1.

    Returns
    -------
    int or ndarray
        The counts.

    Examples
    --------
    >>> tc.count_nonzero([[0, 7, 1], [5, 0, 2]], axis=0)
    array([1, 1, 2])
    """
    return _done(CountNonzero._count_along(_on_host(a, "__array_function__"), axis, keepdims), a)
