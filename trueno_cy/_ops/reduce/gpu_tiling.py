"""How a block's threads sit on a compact (items, length, width) array (`tiles.cuh`)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda.array import DeviceArray, compact
from trueno_cy._cuda.launch import ceil_div
from trueno_cy._cuda.view import merged_axes
from trueno_cy._ops.reduce.order_of_sums import RUN

_STAGED_BYTES = 32768
_WARP = 32
_MOST_AXES = 4


class Tiling(NamedTuple):
    items: int
    length: int
    width: int
    block_items: int
    runs: int
    lanes: int
    columns: int
    strips: int

    @classmethod
    def of(
        cls, shape: tuple[int, int, int], threads: int, runs: int, lanes: int, columns: int
    ) -> "Tiling":
        """Give the threads that one item leaves over to further items."""
        items, length, width = shape
        whole = columns == width and runs * lanes * RUN >= length
        block_items = min(items, threads // (runs * lanes * columns)) if whole else 1
        return cls(*shape, block_items, runs, lanes, columns, ceil_div(width, columns))

    @property
    def tiles(self) -> int:
        return ceil_div(self.items, self.block_items) * self.strips

    @property
    def chunks(self) -> int:
        """How many blockfuls the length takes."""
        return ceil_div(self.length, RUN * self.runs * self.lanes)

    @property
    def threads(self) -> int:
        return _WARP * ceil_div(self.block_items * self.runs * self.lanes * self.columns, _WARP)


def most_threads(dtype: np.dtype[Any]) -> int:
    """Return how many runs shared memory holds."""
    return _STAGED_BYTES // (RUN * dtype.itemsize)


class Source(NamedTuple):
    """An array as a kernel takes it, with its axes in the order in which they are staged."""

    array: DeviceArray
    axes: list[list[int]]  # the length and the stride in elements of each, the fastest first

    @classmethod
    def of(cls, array: DeviceArray, order: Sequence[int]) -> "Source":
        """Copy it only if a warp's reads would be scattered, or it has too many strided axes."""
        axes = merged_axes(array.shape, [[step // array.itemsize for step in array.strides]], order)
        steps = [abs(step) for _, step in axes if step]
        if len(axes) > _MOST_AXES or (steps and steps[0] > min(steps)):
            return cls.of(compact(array, order), order)
        return cls(array, axes)

    @property
    def is_compact(self) -> bool:
        return not self.axes or self.axes == [[self.array.size, 1]]

    def row_stride(self, length: int) -> int | None:
        """Return how far apart its rows of this length lie, if each is contiguous."""
        if self.is_compact:
            return length
        return self.axes[1][1] if len(self.axes) == 2 and self.axes[0] == [length, 1] else None


def place_of(array: DeviceArray | None) -> tuple[int, int]:
    return (0, 0) if array is None else (array._view.pointer, DTYPES.index(array.dtype))


def fields_of(source: Source | None) -> tuple[int, ...]:
    """Return the fields of an `Array`."""
    axes = [] if source is None or source.is_compact else source.axes
    along = (n for axis in (*axes, *[[0, 0]] * (_MOST_AXES - len(axes))) for n in axis)
    return *place_of(source and source.array), len(axes), *along
