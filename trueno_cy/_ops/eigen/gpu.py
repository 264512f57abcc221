"""Launches stacked eigenproblems (`eigen.cu`), on checked arguments from either side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, compact, empty, to_device
from trueno_cy._cuda.launch import Kernel, ceil_div
from trueno_cy._cuda.matrices import full, kernel_of
from trueno_cy._cuda.walk import MOST_BLOCKS

_EIGEN_THREADS = 64


def diagonalize(a: Any, upper: bool, with_vectors: bool) -> tuple[Any, Any] | None:
    """Return the values and the vectors, or None if `a` is not finite, which means waiting."""
    dtype = np.dtype(np.float32 if a.dtype.char == "f" else np.float64)
    stack, order = compact(to_device(a), dtype=dtype), a.shape[-1]
    values = empty(a.shape[:-1], dtype)
    vectors = empty(a.shape, dtype) if with_vectors else None
    if a.size:
        count, not_finite = a.size // order**2, full((1, 1), 0, np.dtype(np.int32))
        pointers = [0 if x is None else x._view.pointer for x in (stack, values, vectors)]
        job = (*pointers, count, order, int(upper), not_finite._view.pointer)
        kernel = kernel_of("eigen.cu", f"diagonalize_{order if order in (2, 3) else 'any'}", dtype)
        kernel.launch(min(ceil_div(count, _EIGEN_THREADS), MOST_BLOCKS), _EIGEN_THREADS, *job)
        if not_finite.item():
            return None
    if isinstance(a, DeviceArray):
        return values, vectors
    return values.get(), None if vectors is None else vectors.get()


def all_kernels() -> Iterator[Kernel]:
    for dtype in (np.dtype(np.float32), np.dtype(np.float64)):
        yield from (kernel_of("eigen.cu", f"diagonalize_{n}", dtype) for n in (2, 3, "any"))
