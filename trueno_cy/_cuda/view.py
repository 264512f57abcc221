"""The place and layout of an array that NumPy does not hold, and the views that it has."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from trueno_cy._array.layout import memory_order
from trueno_cy._dispatch.validation import Shape
from trueno_cy.errors import ShapeError


def compact_strides(shape: Shape, itemsize: int, order: Sequence[int] | None = None) -> Shape:
    """Return the strides of an array with no gaps. `order` has the fastest axis first."""
    strides = [0] * len(shape)
    for axis in reversed(range(len(shape))) if order is None else order:
        strides[axis] = itemsize
        itemsize *= shape[axis] or 1
    return tuple(strides)


class View(NamedTuple):
    pointer: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def order(self) -> Shape:
        """The axes, the fastest first."""
        return memory_order(self.shape, [self.strides])

    def is_compact(self, order: Sequence[int] | None = None) -> bool:
        """Whether it has no gaps, and its axes lie in this order (by default, C's)."""
        wanted = compact_strides(self.shape, self.dtype.itemsize, order)
        axes = zip(self.shape, self.strides, wanted, strict=True)
        return 0 in self.shape or all(length == 1 or a == b for length, a, b in axes)

    def transposed(self, *axes: Any) -> "View":
        """The arguments are those of `ndarray.transpose`."""
        ndim, given = len(self.shape), axes[0] if len(axes) == 1 else axes or None
        order = range(ndim)[::-1] if given is None else normalize_axis_tuple(given, ndim)
        if len(order) != ndim:
            raise ShapeError(f"transpose: axes {given} do not match the shape {self.shape}")
        shape, strides = (tuple(values[axis] for axis in order) for values in self[1:3])
        return View(self.pointer, shape, strides, self.dtype)

    def swapped(self, axis1: int, axis2: int) -> "View":
        a = normalize_axis_index(axis1, len(self.shape), "axis1")
        b = normalize_axis_index(axis2, len(self.shape), "axis2")
        return self.transposed([{a: b, b: a}.get(axis, axis) for axis in range(len(self.shape))])

    def broadcast_to(self, shape: Shape) -> "View":
        """The shapes must have been checked."""
        if shape == self.shape:
            return self
        own = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return View(self.pointer, shape, (*[0] * (len(shape) - len(own)), *own), self.dtype)

    def without_repeats(self) -> "View":
        """Cut each broadcast axis down to one element."""
        axes = zip(self.shape, self.strides, strict=True)
        return self._replace(shape=tuple(n if stride else min(n, 1) for n, stride in axes))

    def reshaped(self, shape: Shape) -> "View | None":
        """Return the same elements, in C order, in another shape; None if that takes a copy."""
        if self.size <= 1:
            return self._replace(shape=shape, strides=compact_strides(shape, self.dtype.itemsize))
        # Each new axis is cut from the fast end of a stretch that one stride leads through.
        stretches = merged_axes(self.shape, [self.strides], range(len(self.shape))[::-1])
        left, stride, strides = 1, self.dtype.itemsize, []
        for length in reversed(shape):
            if left == 1 and length > 1:
                left, stride = stretches.pop(0)
            if left % length:
                return None
            strides.append(stride)
            left, stride = left // length, stride * length
        return self._replace(shape=shape, strides=tuple(reversed(strides)))

    def indexed(self, key: Any) -> "View":
        """Apply integers, slices, None and an ellipsis, as NumPy does."""
        pointer, shape, strides, axis = self.pointer, [], [], 0
        for entry in _expanded(key, len(self.shape)):
            if entry is None:
                shape.append(1)
                strides.append(0)
                continue
            length, stride = self.shape[axis], self.strides[axis]
            if isinstance(entry, slice):
                chosen = range(length)[entry]
                pointer += chosen.start * stride if chosen else 0
                shape.append(len(chosen))
                strides.append(stride * chosen.step if len(chosen) > 1 else stride)
            elif -length <= entry < length:
                pointer += entry % length * stride
            else:
                raise IndexError(
                    f"index {entry} is out of bounds for axis {axis} with size {length}"
                )
            axis += 1
        return View(pointer, tuple(shape), tuple(strides), self.dtype)


def _basic_index(entry: Any) -> Any:
    if entry is None or entry is ... or isinstance(entry, slice):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return operator.index(entry)
    raise IndexError(
        "a DeviceArray takes only integers, slices, None and ... as indices, "
        f"got {type(entry).__name__}"
    )


def _expanded(key: Any, ndim: int) -> list[Any]:
    entries = [_basic_index(entry) for entry in (key if type(key) is tuple else (key,))]
    if entries.count(...) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    used = len(entries) - entries.count(None) - entries.count(...)
    if used > ndim:
        raise IndexError(f"too many indices: the array has {ndim} axes, but {used} were indexed")
    at = entries.index(...) if ... in entries else len(entries)
    return [*entries[:at], *[slice(None)] * (ndim - used), *entries[at + 1 :]]


def merged_axes(shape: Shape, strides: Sequence[Shape], order: Sequence[int]) -> list[list[int]]:
    """Return [length, *strides] for each axis in `order`, joining those that follow on in all."""
    axes: list[list[int]] = []
    for axis in order:
        if shape[axis] == 1:
            continue
        steps = [own[axis] for own in strides]
        if axes and steps == [axes[-1][0] * step for step in axes[-1][1:]]:
            axes[-1][0] *= shape[axis]
        else:
            axes.append([shape[axis], *steps])
    return axes
