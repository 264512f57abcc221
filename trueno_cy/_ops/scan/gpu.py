"""Launches the cumulative sum (`scan.cu`)."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div
from trueno_cy._cuda.memory import Block
from trueno_cy._ops.reduce.gpu_tiling import Source, Tiling, fields_of, most_threads
from trueno_cy._ops.reduce.order_of_sums import RUN

_RUNS_PER_BLOCK = 16
_FEW_COLUMNS = 128  # too few to hide the time of their loads behind one another


@functools.cache
def kernels_of(dtype: np.dtype[Any]) -> tuple[Kernel, ...]:
    source = source_of("scan.cu", dtype=dtype, CONVERTS=1)
    names = "total_blocks", "chain_columns", "chain_long_columns", "scan_blocks"
    return tuple(Kernel(source, name) for name in names)


def all_kernels() -> Iterator[Kernel]:
    for dtype in ("float32", "float64", "int64"):
        yield from kernels_of(np.dtype(dtype))


def _tiling(shape: tuple[int, int, int], dtype: np.dtype[Any]) -> Tiling:
    _, length, width = shape
    threads, runs = most_threads(dtype), ceil_div(length, RUN)
    columns = min(width, threads // min(runs, _RUNS_PER_BLOCK))
    if runs * columns > threads:
        runs = threads // (columns * _RUNS_PER_BLOCK) * _RUNS_PER_BLOCK
    return Tiling.of(shape, threads, runs, 1, columns)


def _scan(x: Source, result: DeviceArray, shape: tuple[int, int, int]) -> None:
    # Sums wrap, so unsigned integers can share the signed kernel.
    dtype = result.dtype if result.dtype.kind == "f" else np.dtype(np.int64)
    total, chain, chain_long, scan = kernels_of(dtype)
    tiling = _tiling(shape, dtype)
    blocks, columns = ceil_div(tiling.length, RUN * _RUNS_PER_BLOCK), tiling.items * tiling.width
    hi, lo = (Block(columns * blocks * dtype.itemsize if blocks > 1 else 0) for _ in range(2))
    job: tuple[int, ...] = (*tiling, *fields_of(x), result._view.pointer, tiling.chunks, blocks)
    job += (hi.pointer, lo.pointer)
    if blocks > 1:
        total.launch(tiling.tiles * tiling.chunks, tiling.threads, *job)
        if columns < _FEW_COLUMNS < blocks:
            chain_long.launch(columns, THREADS, *job)
        else:
            chain.launch(ceil_div(columns, THREADS), THREADS, *job)
    scan.launch(tiling.tiles * tiling.chunks, tiling.threads, *job)


def cumulative_sum(a: Any, axis: int | None, total: np.dtype[Any], out: Any) -> Any:
    """Sum along `axis`, or through all elements in C order, as `total`."""
    x = to_device(a)
    if axis is None:
        x, axis = x.reshape(-1), 0
    order = x._view.order
    at = order.index(axis)
    width, items = (math.prod(x.shape[i] for i in part) for part in (order[:at], order[at + 1 :]))
    result = empty(x.shape, total, order)
    if x.size:
        _scan(Source.of(x, order), result, (items, x.shape[axis], width))
    return write_out(result, out, isinstance(a, DeviceArray))
