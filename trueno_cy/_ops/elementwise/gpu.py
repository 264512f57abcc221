"""Launches the elementwise kernels (`elementwise.cu`)."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda.array import DeviceArray, converted, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel
from trueno_cy._cuda.recording import Number
from trueno_cy._cuda.view import View
from trueno_cy._cuda.walk import converts_in_load, pack_of, walk
from trueno_cy._dispatch.validation import common_shape
from trueno_cy._ops.elementwise.executor import Loop
from trueno_cy._ops.elementwise.table import OPS, ROWS, SECTIONS, Op


def _instantiation(op: Op, dtype: str) -> str:
    *inputs, result = (f"{name}_t" for name in op.signature(dtype))
    return f"MAP({op.name}, {dtype}, {', '.join([result, *inputs])})"


@functools.cache
def kernel_of(op: Op, dtype: str) -> Kernel:
    """A section of the table is one module, since starting nvcc costs more than most kernels."""
    section = next(ops for ops in SECTIONS.values() if op in ops)
    lines = (_instantiation(row, dtype) for row in section if dtype in row.dtypes)
    return Kernel(source_of("elementwise.cu", lines), f"{op.name}_{dtype}")


def all_kernels() -> Iterator[Kernel]:
    return (kernel_of(op, dtype) for op in OPS.values() for dtype in op.dtypes)


def _operand(value: Any, dtype: np.dtype[Any], op: Op, position: int) -> Any:
    """Return a host scalar, which travels with the launch, or an array that the kernel can read."""
    if value.ndim == 0 and not isinstance(value, DeviceArray):
        return Number(value.astype(dtype)[()], op.public_name, position)
    return to_device(value) if converts_in_load(value.dtype, dtype) else converted(value, dtype)


def run(loop: Loop, out: Any, mask: Any, *inputs: Any) -> Any:
    """Like `Loop.run`, for checked arguments that are all on the device or all on the host.

    `mask` only limits which errors count, and a GPU records none.
    """
    on_device = any(isinstance(array, DeviceArray) for array in (*inputs, out))
    if loop.uniform is not None and inputs[-1].ndim == 0:
        loop = loop.uniform
    shape = common_shape(*(x.shape for x in inputs)) if out is None else out.shape
    op = ROWS[loop.row]
    arrays = [_operand(x, loop.dtypes[i], op, i) for i, x in enumerate(inputs)]
    operands = [x._view.broadcast_to(shape) if isinstance(x, DeviceArray) else x for x in arrays]
    views = [operand for operand in operands if isinstance(operand, View)]

    result, fits = out, on_device and out is not None and out.dtype == loop.result
    if not fits or not may_write_into(out._view, views):
        result = empty(shape, loop.result, memory_order(shape, [view.strides for view in views]))
    walk(kernel_of(op, loop.dtypes[-2].name), [result._view, *operands], pack_of(*loop.dtypes))
    return write_out(result, out, on_device)
