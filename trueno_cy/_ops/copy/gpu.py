"""Launches transposition (`transpose.cu`), on checked arguments from either side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, compact, device_dtype, empty, to_device
from trueno_cy._cuda.launch import THREADS, Kernel
from trueno_cy._cuda.matrices import SQUARE, kernel_of, squares_of
from trueno_cy._cuda.view import merged_axes
from trueno_cy._dispatch.validation import is_numeric


def ascontiguousarray(a: Any, dtype: Any) -> Any:
    on_device = isinstance(a, DeviceArray)
    if not on_device and not (is_numeric(a.dtype) and dtype.isnative):
        return None
    wanted = device_dtype("ascontiguousarray", "the result", a.dtype if dtype is None else dtype)
    if not on_device:
        return copy_in_c_order(np.asarray(a), wanted).get()
    if a.ndim and a.flags.c_contiguous and wanted == a.dtype:
        return a
    return copy_in_c_order(a if a.ndim else a.reshape(1), wanted)


def copy_in_c_order(a: Any, dtype: np.dtype[Any]) -> DeviceArray:
    """Transpose a matrix, or a stack of them, by squares. Anything else is a plain walk."""
    source = to_device(a)
    if source.size == 0 or source.flags.c_contiguous or dtype != source.dtype:
        return compact(source, dtype=dtype)
    out = empty(source.shape, dtype)
    strides = [source.strides, out.strides]
    columns, *others = merged_axes(source.shape, strides, range(source.ndim)[::-1])
    rows, *stack = sorted(others, key=lambda axis: abs(axis[1])) or [columns]
    if len(stack) > 1 or abs(rows[1]) >= abs(columns[1]) or min(rows[0], columns[0]) < SQUARE // 4:
        out[...] = source
        return out
    matrices = stack[0] if stack else [1, 0, 0]
    blocks = squares_of(rows[0], columns[0], SQUARE, matrices[0])
    job = (source._view.pointer, out._view.pointer, *columns, *rows, *matrices)
    kernel_of("transpose.cu", f"transpose_{dtype.itemsize}").launch(blocks, THREADS, *job)
    return out


def all_kernels() -> Iterator[Kernel]:
    yield from (kernel_of("transpose.cu", f"transpose_{size}") for size in (1, 2, 4, 8))
