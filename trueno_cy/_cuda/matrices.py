"""Matrices as arguments of kernels (`common/matrix.cuh`)."""

import functools
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda.array import DeviceArray, empty
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel

Pair = tuple[int, int]


@functools.cache
def kernel_of(file: str, name: str, dtype: np.dtype[Any] | None = None) -> Kernel:
    return Kernel(source_of(file, dtype=dtype), name)


def fields_of(matrix: DeviceArray) -> tuple[int, ...]:
    """Return the fields of an `AnyMatrix`."""
    return matrix._view.pointer, DTYPES.index(matrix.dtype), *matrix.shape, *matrix.strides


def full(shape: Pair, value: float, dtype: np.dtype[Any]) -> DeviceArray:
    result = empty(shape, dtype)
    result[...] = value
    return result
