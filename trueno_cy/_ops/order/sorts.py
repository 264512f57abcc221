"""Sorts, partitions, `top_k` and `unique`.

NumPy's order among ties, and what its partitions leave, differ between CPUs. Ours do not. But the
drop-in stands in for NumPy on this CPU, so it has NumPy's own code decide those.
"""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array.array_types import hides_elements, is_masked
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.interop import in_drop_in, library_of
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.order import cpu, distinct, ranking, sorting
from trueno_cy._ops.order.operands import DTYPES, numbers
from trueno_cy.errors import InvalidInputError

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")
_LONGEST_PIECE = 1 << 16  # of a line, in which one thread seeks the top k
_WORTH_THREADS = 1 << 13  # elements, for a method that works in place
_NUMPYS_TOP_K = getattr(np, "top_k", None)


class Sort(cpu.SortOperation, PythonOperation):
    """The public `sort`."""


class Argsort(Sort):
    """The public `argsort`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._is_indirect = True


class Partition(cpu.PartitionOperation, PythonOperation):
    """The public `partition`."""


class Argpartition(Partition):
    """The public `argpartition`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._is_indirect = True


class Unique(distinct.UniqueOperation, PythonOperation):
    """The public `unique`."""


def _lines(name: str, array: NDArray[Any], axis: Any, order: Any) -> tuple[NDArray[Any], int]:
    """Return the array, flattened if there is no axis, and the axis counted from 0."""
    if order is not None:
        raise InvalidInputError(f"{name}: order names fields, but {array.dtype} has none")
    if axis is None:
        return array.reshape(-1), 0
    return array, validation.axes_of(name, axis, array.ndim, many=False)[0]


def _keeps_numpys_ties(name: str, kind: Any, stable: Any, numpy_compat: bool) -> bool:
    if kind is not None and stable is not None:
        raise InvalidInputError(f"{name}: give kind or stable, not both")
    if kind is not None and (kind not in _KINDS or (kind == "heapsort" and numpy_compat)):
        raise Unsupported(f"the kind {kind!r}")  # NumPy reads only the first letter
    is_stable = stable is not None and validation.flag(name, "stable", stable)
    return numpy_compat and not is_stable and kind not in ("mergesort", "stable")


def _sort(
    array: NDArray[Any], axis: Any, kind: Any, order: Any, stable: Any, *, in_place: bool
) -> NDArray[Any]:
    as_numpy = _keeps_numpys_ties("sort", kind, stable, in_place or in_drop_in.get())
    if as_numpy and array.dtype.char == "e":
        raise Unsupported("float16, whose zeros NumPy orders in its own way")
    if axis is None and order is None:
        return sorting.sort(array, -1, None, False, as_numpy).reshape(-1)
    return sorting.sort(*_lines("sort", array, axis, order), None, in_place, as_numpy)


def _writeable_numbers(a: NDArray[Any], axis: Any) -> NDArray[Any]:
    is_whole = type(a) is np.ndarray and a.flags.writeable and axis is not None
    if not is_whole or cpu.overlaps_itself(a):
        raise Unsupported("an array that only NumPy's method can change")
    return numbers(a)


def sort_in_place(a: NDArray[Any], /, axis: Any = -1, *more: Any, **options: Any) -> None:
    """Do just what ``a.sort(...)`` does."""
    try:
        if a.size >= _WORTH_THREADS and not more and options.keys() <= {"kind", "stable"}:
            array = _writeable_numbers(a, axis)
            _sort(array, axis, options.get("kind"), None, options.get("stable"), in_place=True)
            return
    except (Unsupported, TypeError, ValueError):
        pass  # NumPy words the error
    a.sort(axis, *more, **options)


def partition_in_place(
    a: NDArray[Any], /, kth: Any, axis: Any = -1, *more: Any, **options: Any
) -> None:
    """Do just what ``a.partition(...)`` does."""
    try:
        if a.size >= _WORTH_THREADS and not (more or options):
            array, along = _lines("partition", _writeable_numbers(a, axis), axis, None)
            ranks = _ranks_of("partition", kth, "introselect", array, along)
            cpu.on_slices(lambda index: array[index].partition(ranks, along), array, along)
            return
    except (Unsupported, TypeError, ValueError):
        pass  # NumPy words the error
    a.partition(kth, axis, *more, **options)


@operation(np.sort, Sort, dtypes=DTYPES, numpy_masks=True, method=sort_in_place)
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> NDArray[Any]:
    """Return a sorted copy, like `numpy.sort`. NaN comes last.

    Parameters
    ----------
    a : array_like
        The data.
    axis : int or None, optional
        The axis to sort along. With None, the array is flattened.
    kind, stable : optional
        As in NumPy. Numbers are always sorted stably, so -0.0 and 0.0 keep their order.
    order : str or list of str, optional
        The fields of a structured array to compare, which NumPy sorts.

    Returns
    -------
    ndarray
        It has the dtype and layout of `a`.

    Examples
    --------
    >>> tc.sort([[3, np.nan, 1], [2, 0, 5]])
    array([[ 1.,  3., nan],
           [ 0.,  2.,  5.]])
    """
    return _sort(numbers(a), axis, kind, order, stable, in_place=False)


@operation(np.argsort, Argsort, dtypes=DTYPES, numpy_masks=True)
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> NDArray[np.intp]:
    """Return the indices that would sort an array, like `numpy.argsort`.

    Parameters
    ----------
    a : array_like
        The data.
    axis : int or None, optional
        The axis to sort along. With None, the array is flattened.
    kind, stable : optional
        As in NumPy. Numbers are always sorted stably: among ties the lowest index comes first.
    order : str or list of str, optional
        The fields of a structured array to compare, which NumPy sorts.

    Returns
    -------
    ndarray
        The indices along the axis.

    Examples
    --------
    >>> tc.argsort([3, 1, 3, 0])
    array([3, 1, 0, 2])
    """
    array = np.atleast_1d(numbers(a, "argsort"))
    as_numpy = _keeps_numpys_ties("argsort", kind, stable, in_drop_in.get())
    if (indices := ranking.argsort(*_lines("argsort", array, axis, order), as_numpy)) is None:
        if as_numpy:
            raise Unsupported("ties, which NumPy orders in its own way")
        return array.argsort(axis, "stable")  # a line of over 2**32 elements
    return indices


def _ranks_of(name: str, kth: Any, kind: Any, array: NDArray[Any], axis: int) -> NDArray[np.int64]:
    ranks, length = np.asarray(kth), array.shape[axis]
    if kind != "introselect":
        raise InvalidInputError(f"{name}: kind must be 'introselect', got {kind!r}")
    if ranks.dtype.kind not in "iu" or ranks.ndim > 1 or ranks.size == 0 or array.size == 0:
        raise Unsupported("an empty array, or a kth that is not some integers")
    if (places := cpu.ranks_of(ranks.tolist(), length)) is None:
        raise InvalidInputError(f"{name}: kth is {kth}, but the axis has {length} elements")
    return places


@operation(np.partition, Partition, dtypes=DTYPES, method=partition_in_place)
def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: Any = None,
) -> NDArray[Any]:
    """Return a copy with some elements in their sorted places, like `numpy.partition`.

    Parameters
    ----------
    a : array_like
        The data.
    kth : int or sequence of int
        The places. Nothing before one is greater than its element, and nothing after it is less.
    axis : int or None, optional
        The axis to partition along. With None, the array is flattened.
    kind : str, optional
        NumPy's name for its one algorithm.
    order : str or list of str, optional
        The fields of a structured array to compare, which NumPy partitions.

    Returns
    -------
    ndarray
        The other elements are in no useful order, but in the same one on every machine.

    Examples
    --------
    >>> tc.partition([7, 1, 9, 3, 5], 2)[2]
    np.int64(5)
    """
    array, axis = _lines("partition", numbers(a), axis, order)
    ranks = _ranks_of("partition", kth, kind, array, axis)
    if not in_drop_in.get():
        return sorting.sort(array, axis, ranks, False, False)
    result = np.empty_like(array)

    def partition_slice(index: Any) -> None:
        result[index] = array[index]
        result[index].partition(ranks, axis)

    cpu.on_slices(partition_slice, array, axis)
    return result


@operation(np.argpartition, Argpartition, dtypes=DTYPES)
def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: Any = None,
) -> NDArray[np.intp]:
    """Return the indices that would partition an array, like `numpy.argpartition`.

    Parameters
    ----------
    a : array_like
        The data.
    kth : int or sequence of int
        The places that get the index which `argsort` would put there.
    axis : int or None, optional
        The axis to partition along. With None, the array is flattened.
    kind : str, optional
        NumPy's name for its one algorithm.
    order : str or list of str, optional
        The fields of a structured array to compare, which NumPy partitions.

    Returns
    -------
    ndarray
        The other indices are in no useful order, but in the same one on every machine.

    Examples
    --------
    >>> tc.argpartition([7, 1, 9, 3, 5], 2)[2]
    np.int64(4)
    """
    array, axis = _lines("argpartition", np.atleast_1d(numbers(a, "argpartition")), axis, order)
    ranks = _ranks_of("argpartition", kth, kind, array, axis)
    if not in_drop_in.get():
        indices = ranking.argpartition(array, axis, ranks)
        return argsort(array, axis) if indices is None else indices
    if array.size == array.shape[axis]:
        return array.argpartition(ranks, axis)
    result = np.empty(array.shape, np.intp)

    def partition_slice(index: Any) -> None:
        result[index] = array[index].argpartition(ranks, axis)

    cpu.on_slices(partition_slice, array, axis)
    return result


def _first_many(lines: NDArray[Any], k: int, descends: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """A partition leaves ties in the order of their indices, which a stable sort then keeps."""
    axis = lines.ndim - 1
    if (chosen := ranking.argpartition(lines, axis, np.array([k - 1]), descends)) is not None:
        values = np.take_along_axis(lines, chosen[..., :k], -1)
        if (order := ranking.argsort(values, axis, False, descends)) is not None:
            return np.take_along_axis(values, order, -1), np.take_along_axis(chosen, order, -1)
    raise InvalidInputError(f"top_k: k is {k}, too many for an axis of over 2**32 elements")


def _first_few(
    lines: NDArray[Any], k: int, descends: bool, seeks_ties: bool
) -> tuple[NDArray[Any], NDArray[np.intp], bool]:
    """Like `ranking.first_few`, for any length: a line's top k are among those of its pieces."""
    length = lines.shape[-1]
    if length <= _LONGEST_PIECE or lines.size * k == 0:
        return ranking.first_few(lines, k, descends, seeks_ties)
    if 8 * k > _LONGEST_PIECE:
        return *_first_many(lines, k, descends), seeks_ties
    whole = length - length % _LONGEST_PIECE
    pieces = lines[..., :whole].reshape(*lines.shape[:-1], -1, _LONGEST_PIECE)
    values, indices, tied = ranking.first_few(pieces, k, descends, seeks_ties)
    indices += np.arange(0, whole, _LONGEST_PIECE)[:, None]
    rest = ranking.first_few(lines[..., whole:], min(k, length - whole), descends, seeks_ties)
    values = np.concatenate([values.reshape(*lines.shape[:-1], -1), rest[0]], -1, dtype=lines.dtype)
    indices = np.concatenate([indices.reshape(*lines.shape[:-1], -1), rest[1] + whole], -1)
    values, chosen, tied_at_last = _first_few(values, k, descends, seeks_ties)
    return values, np.take_along_axis(indices, chosen, -1), tied or rest[2] or tied_at_last


def _lazy_top_k(a: Any, k: int, axis: int, mode: str) -> tuple[Any, Any]:
    whole = a.rechunk({axis: -1})
    chunks = (*whole.chunks[:axis], (k,), *whole.chunks[axis + 1 :])
    pairs = whole.map_blocks(functools.partial(top_k, axis=axis, mode=mode), k, meta=whole._meta)
    values, indices = (
        pairs.map_blocks(operator.getitem, part, chunks=chunks, meta=whole._meta.astype(dtype))
        for part, dtype in enumerate((a.dtype, np.intp))
    )
    return values, indices


@operation(_NUMPYS_TOP_K, dtypes=DTYPES)
def top_k(
    a: ArrayLike, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the k largest or smallest elements and their indices, like NumPy 2.6's ``top_k``.

    Among ties the lowest index comes first. NaN comes last in either mode.

    Parameters
    ----------
    a : array_like
        The data.
    k : int
        How many to take.
    axis : int or None, optional
        The axis to search along. With None, the array is flattened.
    mode : {"largest", "smallest"}, optional
        Which end to take.
    sorted : bool, optional
        False allows any order, but the results are sorted all the same.

    Returns
    -------
    values, indices : ndarray
        Each has the shape of `a`, but for `k` elements along the axis.

    Examples
    --------
    >>> tc.top_k([3, 9, np.nan, 9, 5], 3)
    (array([9., 9., 5.]), array([1, 3, 4]))
    """
    array: Any = a
    if library_of(a) != "dask":
        array = _host_numbers(a)
    array, axis = _lines("top_k", array, axis, None)
    if not hasattr(k, "__index__"):
        raise TypeError(f"top_k: k must be an integer, got {k!r}")
    if not 0 <= (k := operator.index(k)) <= array.shape[axis]:
        raise InvalidInputError(f"top_k: k is {k}, but the axis has {array.shape[axis]} elements")
    if mode not in ("largest", "smallest"):
        raise InvalidInputError(f"top_k: mode must be 'largest' or 'smallest', got {mode!r}")
    if library_of(a) == "dask":
        return _lazy_top_k(array, k, axis, mode)
    numpy_compat = in_drop_in.get() and _NUMPYS_TOP_K is not None
    if numpy_compat and not sorted:
        raise Unsupported("an order of NumPy's own")
    values, indices, tied = _first_few(array.swapaxes(axis, -1), k, mode == "largest", numpy_compat)
    if tied:
        raise Unsupported("ties, which NumPy orders in its own way")
    return (
        np.ascontiguousarray(values.swapaxes(axis, -1)),
        np.ascontiguousarray(indices.swapaxes(axis, -1)),
    )


def _host_numbers(a: Any) -> NDArray[Any]:
    """Take the array of `top_k`, which most versions of NumPy cannot take over."""
    if _NUMPYS_TOP_K is not None and not is_masked(a) and library_of(a) is None:
        return numbers(a)
    if hides_elements(a):
        raise TypeError(
            "top_k: a is a masked array, whose hidden values would be mixed in: fill it"
        )
    return numbers(numeric_array("top_k", "a", a))


@operation(np.unique, Unique, dtypes=DTYPES, numpy_masks=True)
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct values in ascending order, like `numpy.unique`.

    NumPy finds distinct rows, and the values of float16 and of dtypes that are not real numbers.

    Parameters
    ----------
    ar : array_like
        The data, which is flattened unless `axis` is given.
    return_index : bool, optional
        Also return where each value first occurs.
    return_inverse : bool, optional
        Also return the place of each element of `ar` among the values.
    return_counts : bool, optional
        Also return how often each value occurs.
    axis : int, optional
        Compare whole slices along this axis.
    equal_nan : bool, optional
        Count all NaNs as one value.
    sorted : bool, optional
        False allows any order.

    Returns
    -------
    ndarray or tuple of ndarray
        The values, and then whatever else was asked for.

    Examples
    --------
    >>> tc.unique([7, 2, 7, 7, 4], return_counts=True)
    (array([2, 4, 7]), array([1, 1, 3]))
    """
    array = numbers(ar)
    if (
        axis is not None
        and validation.axes_of("unique", axis, array.ndim, many=False)
        and array.ndim > 1
    ):
        raise NoKernel("distinct slices")
    if not sorted and in_drop_in.get():
        raise Unsupported("an order of NumPy's own")
    if not equal_nan and array.dtype.kind == "f":
        raise Unsupported("NaNs that count as distinct")
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    if (result := distinct.unique(array, *wanted, in_drop_in.get())) is None:
        raise Unsupported(f"{array.size} elements of {array.dtype}, or zeros of both signs")
    return result
