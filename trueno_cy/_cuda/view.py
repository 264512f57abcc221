"""The place and layout of an array that NumPy does not hold, and the views that it has."""

import math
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


class Pointer(int):
    """An address on the device. Its type tells a launch plan where to put that of another array."""

    __slots__ = ()

    def __add__(self, offset: int) -> "Pointer":
        return Pointer(int(self) + offset)


class View(NamedTuple):
    pointer: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def extent(self) -> range:
        """The addresses from its lowest byte to its highest."""
        spans = [stride * (n - 1) for n, stride in zip(self.shape, self.strides, strict=True)]
        below, above = sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
        return range(self.pointer + below, self.pointer + above + self.dtype.itemsize)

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

    def sliced(self, axis: int, start: int, stop: int) -> "View":
        shape = (*self.shape[:axis], stop - start, *self.shape[axis + 1 :])
        return self._replace(pointer=self.pointer + start * self.strides[axis], shape=shape)


def merged_axes(
    shape: Shape, strides: Sequence[Sequence[int]], order: Sequence[int]
) -> list[list[int]]:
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
