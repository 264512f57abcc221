"""Launches `rms_norm` and `layer_norm` (`layer_norm.cu`)."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, compact, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div
from trueno_cy._cuda.outputs import MOST_BLOCKS, prepare_out
from trueno_cy._dispatch.operands import kernel_dtype

_STEP_BYTES, _SECTION_BYTES = 128, 4096  # as in layer_norm/layer_norm.h
_WARP = 32


@functools.cache
def _kernel(length: str, dtype: np.dtype[Any]) -> Kernel:
    return Kernel(source_of("layer_norm.cu", (), dtype), f"normalise_{length}_rows")


def all_kernels() -> Iterator[Kernel]:
    return (_kernel(length, np.dtype(dtype)) for length in ("short", "long") for dtype in "fd")


def norm(
    x: Any, weight: Any, bias: Any, eps: float, centres: bool, dtype: np.dtype[Any], out: Any
) -> Any:
    on_device, kernel = isinstance(x, DeviceArray), kernel_dtype(dtype)
    inputs = [a if a is None else compact(to_device(a), dtype=kernel) for a in (x, weight, bias)]
    result = prepare_out(x.shape, dtype, out, *inputs)
    if x.size:
        width = x.shape[-1]
        rows, team = x.size // width, _STEP_BYTES // kernel.itemsize
        teams = min(ceil_div(width * kernel.itemsize, _SECTION_BYTES), THREADS // team)
        if teams == 1:
            team = min(team, 1 << (width - 1).bit_length())
            length, threads, blocks = "short", THREADS, ceil_div(rows * team, THREADS)
        else:
            length, threads, blocks = "long", ceil_div(teams * team, _WARP) * _WARP, rows
            teams = threads // team
        pointers = [0 if a is None else a._view.pointer for a in (*inputs, result)]
        values = *pointers, rows, width, int(centres), team, teams, eps
        _kernel(length, kernel).launch(min(blocks, MOST_BLOCKS), threads, *values)
    return write_out(result.astype(dtype, copy=False), out, on_device)
