"""NumPy's functions that make, join, move and pick from device arrays (`indexing.cu`)."""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from trueno_cy._array import devices
from trueno_cy._array.dtypes import ALL_DTYPES
from trueno_cy._array.layout import memory_order
from trueno_cy._cuda import walk
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel
from trueno_cy._cuda.plans import planned
from trueno_cy._cuda.view import View
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.operands import write_out
from trueno_cy._dispatch.validation import Shape
from trueno_cy.errors import DeviceArgumentError, InvalidInputError, ShapeError

_INT64 = np.dtype(np.int64)


@functools.cache
def kernel_of(name: str) -> Kernel:
    return Kernel(source_of("indexing.cu"), name)


def all_kernels() -> Iterator[Kernel]:
    yield from (kernel_of(f"take_{dtype.itemsize}") for dtype in ALL_DTYPES)
    yield from (kernel_of(f"count_{dtype}") for dtype in ("float32", "float64", "int32", "int64"))


def order_of(function: str, a: Any, order: Any) -> Shape:
    """Return the axes, the fastest first, that one of NumPy's orders gives."""
    letter = order.upper() if isinstance(order, str) else order
    if letter not in ("C", "F", "A", "K"):
        raise InvalidInputError(f"{function}: order must be 'C', 'F', 'A' or 'K', got {order!r}")
    if letter == "K":
        return tuple(a._view.order)
    is_fortran = letter == "F" or (
        letter == "A" and a.flags.f_contiguous and not a.flags.c_contiguous
    )
    return tuple(range(a.ndim)[:: 1 if is_fortran else -1])


def _on_device(function: str, arrays: Any, out: Any) -> list[Any]:
    named = {f"arrays[{i}]": array for i, array in enumerate(arrays)}
    devices.is_on_device(function, named | {"out": out})
    for name, array in named.items():
        if not isinstance(array, devices.DeviceArrayBase):
            raise DeviceArgumentError(f"{function}: {name} must be a DeviceArray, got {array!r}")
    if not named:
        raise InvalidInputError(f"{function}: need at least one array")
    return list(named.values())


@planned
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    parts = _on_device("concatenate", arrays, out)
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    if (first := parts[0]).ndim == 0:
        raise ShapeError("concatenate: zero-dimensional arrays cannot be concatenated")
    (axis,) = validation.axes_of("concatenate", axis, first.ndim, many=False)
    shape = (*first.shape[:axis], 0, *first.shape[axis + 1 :])
    for i, part in enumerate(parts):
        if part.ndim != first.ndim or part._view.sliced(axis, 0, 0).shape != shape:
            raise ShapeError(
                f"concatenate: arrays[0] has shape {first.shape} and arrays[{i}] has shape "
                f"{part.shape}, but they may differ only along axis {axis}"
            )
    shape = first._view.sliced(axis, 0, sum(part.shape[axis] for part in parts)).shape
    if out is not None:
        if dtype is not None:
            raise TypeError("concatenate: give out or dtype, not both")
        validation.check_out("concatenate", out, shape)
        dtype = out.dtype
    dtype = np.result_type(*(part.dtype for part in parts)) if dtype is None else np.dtype(dtype)
    for i, part in enumerate(parts):
        if not np.can_cast(part.dtype, dtype, casting):
            raise TypeError(
                f"concatenate: cannot cast arrays[{i}] from {part.dtype} to {dtype} "
                f"under {casting!r}"
            )

    # As in NumPy, an axis of length 1 has no say in the layout.
    strides = {part[None]._view.broadcast_to((2, *part.shape)).strides[1:] for part in parts}
    result = first._empty(shape, dtype, memory_order(shape, sorted(strides)[:4]))
    start = 0
    for part in parts:
        walk.copy(result._view.sliced(axis, start, start := start + part.shape[axis]), part._view)
    return result if out is None else write_out(result, out)


@planned
def stack(
    arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    parts = _on_device("stack", arrays, out)
    if len(shapes := dict.fromkeys(part.shape for part in parts)) > 1:
        raise ShapeError(f"stack: all arrays must have the same shape, got {list(shapes)}")
    axis = normalize_axis_index(operator.index(axis), parts[0].ndim + 1)
    parts = [expand_dims(part, axis) for part in parts]
    return concatenate(parts, axis, out, dtype=dtype, casting=casting)


def expand_dims(a: Any, axis: Any) -> Any:
    ndim = a.ndim + (len(axis) if type(axis) in (tuple, list) else 1)
    added = normalize_axis_tuple(axis, ndim)
    return a[tuple(None if i in added else slice(None) for i in range(ndim))]


def shifts_of(shape: Shape, shift: Any, axis: Any) -> dict[int, int]:
    """Return how far a roll moves each axis that it moves at all."""
    axes = normalize_axis_tuple(axis, len(shape), allow_duplicate=True)
    pairs = np.broadcast(shift, axes)
    if pairs.ndim > 1:
        raise InvalidInputError("roll: shift and axis must be scalars or sequences of them")
    totals = dict.fromkeys(axes, 0)
    for count, each in pairs:
        totals[each] = (totals[each] + int(count)) % (shape[each] or 1)
    return {each: count for each, count in totals.items() if count}


@planned
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    result = empty_like(a)
    pieces = [(result._view, a._view)]
    for each, count in shifts_of(a.shape, shift, axis).items():
        n = a.shape[each]
        moves = ((count, 0, n - count), (0, n - count, count))
        pieces = [
            (target.sliced(each, to, to + length), source.sliced(each, start, start + length))
            for target, source in pieces
            for to, start, length in moves
        ]
    for target, source in pieces:
        walk.copy(target, source)
    return result


def neighbours(a: Any, axis: Any) -> tuple[Any, Any]:
    """Return all but the first elements along an axis, and all but the last."""
    before = (slice(None),) * normalize_axis_index(axis, a.ndim)
    return a[(*before, slice(1, None))], a[(*before, slice(None, -1))]


def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise InvalidInputError(f"diff: n must not be negative, got {n}")
    for _ in range(n):
        a = (operator.ne if a.dtype == bool else operator.sub)(*neighbours(a, axis))
    return a


def _indices_on_device(a: Any, indices: Any, axis: int, mode: str) -> Any:
    is_on_host = not isinstance(indices, devices.DeviceArrayBase)
    if is_on_host:
        indices = np.asarray(indices, None if np.size(indices) else _INT64)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"take: indices must be integers, got dtype {indices.dtype}")
    length = a.shape[axis]
    if indices.size and not length:
        raise IndexError(f"take: axis {axis} is empty, so nothing can be taken from it")
    for index in (indices.min(), indices.max()) if indices.size and mode == "raise" else ():
        if not -length <= (index := int(index)) < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return a._uploaded(indices.astype(_INT64)) if is_on_host else indices


@planned
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    if mode not in ("raise", "wrap", "clip"):
        raise InvalidInputError(f"take: mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    if not isinstance(a, devices.DeviceArrayBase):
        devices.is_on_device("take", {"a": a, "indices": indices, "out": out})
    devices.is_on_device("take", {"a": a, "out": out})
    if axis is None or a.ndim == 0:
        a, axis = a.reshape(-1), 0 if axis is None else axis
    (axis,) = validation.axes_of("take", axis, a.ndim, many=False)
    if type(indices) is int and mode == "raise":
        result = a[(*[slice(None)] * axis, indices)].copy()
    else:
        result = _gather(a, _indices_on_device(a, indices, axis, mode), axis, mode == "clip")
    if out is None:
        return result
    validation.check_out("take", out, result.shape)
    validation.check_cast_to_out("take", result.dtype, out.dtype, "same_kind")
    return write_out(result, out)


def _gather(a: Any, indices: Any, axis: int, clips: bool) -> Any:
    if not walk.converts_in_load(indices.dtype, _INT64):
        indices = indices.astype(_INT64)

    def around(outer: Sequence[int], inner: Sequence[int]) -> Shape:
        return (*outer[:axis], *inner, *outer[axis + 1 :])

    shape = around(a.shape, indices.shape)
    result = a._empty(shape, a.dtype)
    source = View(a._view.pointer, shape, around(a.strides, (0,) * indices.ndim), a.dtype)
    places = indices._view._replace(shape=shape, strides=around((0,) * a.ndim, indices.strides))
    kernel, pack = kernel_of(f"take_{a.itemsize}"), walk.pack_of(a.dtype, _INT64)
    walk.walk(kernel, [result._view, source, places], pack, a.shape[axis], a.strides[axis], clips)
    return result


def empty_like(
    a: Any, /, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None
) -> Any:
    lengths = a.shape if shape is None else shape_of("empty_like", shape)
    axes: Any = order_of("empty_like", a, order)
    if len(lengths) != a.ndim:
        axes = range(len(lengths)) if order == "F" else None
    return a._empty(lengths, a.dtype if dtype is None else dtype, axes)


@planned
def full_like(a: Any, fill_value: Any, *arguments: Any, **keywords: Any) -> Any:
    result = empty_like(a, *arguments, **keywords)
    result[...] = fill_value
    return result


def shape_of(function: str, shape: Any) -> Shape:
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    except TypeError:
        raise TypeError(f"{function}: shape must be integers, got {shape!r}") from None
    if min(lengths, default=0) < 0:
        raise ShapeError(f"{function}: shape has a negative length: {lengths}")
    return lengths
