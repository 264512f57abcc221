"""How a block's threads sit on a compact (items, length, width) array (`tiles.cuh`)."""

from typing import Any, NamedTuple

import numpy as np

from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda.array import DeviceArray
from trueno_cy._cuda.launch import ceil_div
from trueno_cy._ops.reduce.order_of_sums import RUN

_STAGED_BYTES = 32768
_WARP = 32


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


def fields_of(array: DeviceArray | None) -> tuple[int, int]:
    """Return the fields of an `Array`."""
    return (0, 0) if array is None else (array._view.pointer, DTYPES.index(array.dtype))
