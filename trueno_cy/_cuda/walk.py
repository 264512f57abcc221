"""Launches the kernels that walk over broadcast arrays (`walk.cuh`), and the copy among them."""

import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div, striding_blocks
from trueno_cy._cuda.view import View, merged_axes
from trueno_cy.errors import ShapeError

_CONSTANT, _STRIDED, _PACKED = range(3)
_MAP_OPERANDS, _MAP_OUTER_AXES = 4, 31
PACK_BYTES = 16

Operand = View | np.generic  # a view has the shape of the first operand


def walk(
    kernel: Kernel,
    operands: Sequence[Operand],
    room: tuple[int, int] = (_MAP_OPERANDS, _MAP_OUTER_AXES),
    pack: int | None = None,
) -> None:
    """Run `kernel` in the memory order of the first operand, which is a result.

    `room` has the template arguments of its `Walk`, and `pack` its elements per pack.
    """
    first: Any = operands[0]
    if 0 in first.shape:
        return
    slots, outer_room = room
    still = (0,) * len(first.shape)
    strides = [x.strides if isinstance(x, View) else still for x in operands]
    strides += [still] * (slots - len(operands))
    (length, *steps), *outer = merged_axes(first.shape, strides, first.order) or [[1, *[0] * slots]]
    if len(outer) > outer_room:
        raise ShapeError(f"the GPU takes up to {outer_room + 1} strided axes, got {first.shape}")

    pack = pack or PACK_BYTES // max(x.dtype.itemsize for x in operands)
    per_row = ceil_div(length, pack)
    packs = first.size // length * per_row
    values = [packs, per_row, length, len(outer)]
    for index, operand in enumerate(operands):
        if isinstance(operand, View):
            size = operand.dtype.itemsize
            starts = (operand.pointer, *(axis[1 + index] for axis in outer))
            packed = steps[index] == size and not any(start % (pack * size) for start in starts)
            values += operand.pointer, _PACKED if packed else _STRIDED, steps[index]
        else:
            values += int.from_bytes(operand.tobytes(), sys.byteorder, signed=True), _CONSTANT, 0
    values += [0] * 3 * (slots - len(operands))
    for axis in outer:
        values += axis
    size = 8 * (4 + 3 * slots + (1 + slots) * outer_room)
    kernel.launch(striding_blocks(packs), THREADS, *values, size=size)


@functools.cache
def copy_kernel(source: np.dtype[Any], target: np.dtype[Any]) -> Kernel:
    """Plain copies share a module, and so do the conversions from one dtype."""
    if source == target:
        source = target = np.dtype(f"u{source.itemsize}")
        pairs = [(dtype, dtype) for dtype in DTYPES if dtype.kind == "u"]
    else:
        pairs = [(source, dtype) for dtype in DTYPES if dtype != source]
    lines = (f"COPY({a.name}, {b.name})" for a, b in pairs)
    return Kernel(source_of("copy.cu", lines), f"copy_{source.name}_to_{target.name}")


def all_kernels() -> Iterator[Kernel]:
    return (copy_kernel(source, target) for source in DTYPES for target in DTYPES)


def copy(target: View, source: Operand) -> None:
    """Broadcast and convert `source` into `target`, which must not clobber it."""
    if isinstance(source, View):
        source = source.broadcast_to(target.shape)
    walk(copy_kernel(source.dtype, target.dtype), [target, source])
