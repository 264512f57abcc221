"""Launches distances (`distance.cu`), on checked arguments from either side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, empty, to_device, write_out
from trueno_cy._cuda.launch import THREADS, Kernel, striding_blocks
from trueno_cy._cuda.matrices import fields_of, kernel_of
from trueno_cy._cuda.memory import Block
from trueno_cy._cuda.walk import squares_of
from trueno_cy._ops.distance.cpu import METRICS

_SQUARE_OF_DISTANCES = 64


def measure_all(a: Any, b: Any, dtype: np.dtype[Any], metric: int, out: Any) -> Any:
    sets, cosine = [to_device(a), to_device(b)], metric == METRICS["cosine"]
    lengths = [Block(2 * len(points) * dtype.itemsize * cosine) for points in sets]
    job: list[int] = []
    for points, block in zip(sets, lengths, strict=True):
        fields = (*fields_of(points), block.pointer)
        if cosine:
            find_lengths = kernel_of("distance.cu", "find_lengths", dtype)
            find_lengths.launch(striding_blocks(len(points)), THREADS, *fields)
        job += fields
    result = empty((len(a), len(b)), dtype)
    blocks = squares_of(len(a), len(b), _SQUARE_OF_DISTANCES)
    kernel = kernel_of("distance.cu", "measure", dtype)
    kernel.launch(blocks, THREADS, *job, result._view.pointer, metric)
    return write_out(result, out, isinstance(a, DeviceArray))


def all_kernels() -> Iterator[Kernel]:
    for dtype in (np.dtype(np.float32), np.dtype(np.float64)):
        yield from (kernel_of("distance.cu", name, dtype) for name in ("find_lengths", "measure"))
