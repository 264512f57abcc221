"""Launches the elementwise kernels (`elementwise.cu`)."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import COMPUTED_IN
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda.array import DeviceArray, converted, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel
from trueno_cy._cuda.recording import Number
from trueno_cy._cuda.view import View
from trueno_cy._cuda.walk import converts_in_load, pack_of, walk
from trueno_cy._dispatch.validation import common_shape
from trueno_cy._ops.elementwise.executor import Loop
from trueno_cy._ops.elementwise.table import COMPLEX, OPS, REAL, ROWS, SECTIONS, Op

_CHEAP = 0.2  # the highest cost of a row that memory limits


def body_of(op: Op, dtype: str) -> str:
    """Return the function in `math.cuh` that does an operation."""
    prefix = "complex" if dtype in COMPLEX else "op"
    return f"tc_{COMPUTED_IN.get(dtype, dtype)}::{prefix}_{op.name}"


def _module_of(op: Op, dtype: str) -> str:
    """Cheap rows stay apart from the others, whose registers would lower their occupancy."""
    if op.cost_in(dtype) <= _CHEAP:
        return "cheap"
    return (
        "costly" if dtype not in REAL else next(name for name, ops in SECTIONS.items() if op in ops)
    )


@functools.cache
def _kernels_of(module: str, dtype: str) -> dict[Op, Kernel]:
    groups: dict[tuple[str, ...], list[Op]] = {}
    for op in ROWS:
        if dtype in op.dtypes and _module_of(op, dtype) == module:
            groups.setdefault(op.signature(dtype), []).append(op)
    names = [f"{ops[0].name}_and_others_{dtype}" for ops in groups.values()]
    lines = []
    for name, ((*inputs, result), ops) in zip(names, groups.items(), strict=True):
        rows = " ".join(f"ROW({ROWS.index(op)}, {body_of(op, dtype)})" for op in ops)
        lines.append(f"MAP({name}, {rows}, {', '.join(f'{x}_t' for x in (result, *inputs))})")
    kernels = [Kernel(source_of("elementwise.cu", lines), name) for name in names]
    return {op: kernel for kernel, ops in zip(kernels, groups.values(), strict=True) for op in ops}


@functools.cache
def kernel_of(op: Op, dtype: str) -> Kernel:
    dtype = dtype if dtype in COMPLEX else COMPUTED_IN.get(dtype, dtype)
    return _kernels_of(_module_of(op, dtype), dtype)[op]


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
    dtype = loop.dtypes[-2].name
    operands = operands[::-1] if op.reverses(dtype) else operands
    walk(kernel_of(op, dtype), [result._view, *operands], pack_of(*loop.dtypes), loop.row)
    return write_out(result, out, on_device)
