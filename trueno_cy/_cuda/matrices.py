"""Matrices as arguments of kernels (`common/matrix.cuh`), and the squares that blocks take."""

import functools
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda.array import DeviceArray, empty
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel, ceil_div

Pair = tuple[int, int]

SQUARE = 32  # the side of a block's outputs in a convolution or a transposition
MOST_BLOCKS = 1 << 20  # beyond which each block takes several squares


@functools.cache
def kernel_of(file: str, name: str, dtype: np.dtype[Any] | None = None) -> Kernel:
    return Kernel(source_of(file, dtype=dtype), name)


def fields_of(matrix: DeviceArray) -> tuple[int, ...]:
    """Return the fields of an `AnyMatrix`."""
    return matrix._view.pointer, DTYPES.index(matrix.dtype), *matrix.shape, *matrix.strides


def squares_of(rows: int, columns: int, side: int, matrices: int = 1) -> int:
    return min(matrices * ceil_div(rows, side) * ceil_div(columns, side), MOST_BLOCKS)


def full(shape: Pair, value: float, dtype: np.dtype[Any]) -> DeviceArray:
    result = empty(shape, dtype)
    result[...] = value
    return result
