"""Launches the kernels that walk over broadcast arrays (`walk.cuh`), and the copy among them."""

import functools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import ALL_DTYPES
from trueno_cy._cuda import recording
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div, striding_blocks
from trueno_cy._cuda.recording import Number
from trueno_cy._cuda.view import View, merged_axes
from trueno_cy.errors import ShapeError

_CONSTANT, _STRIDED, _PACKED = range(3)
_MAP_ROOM = 4, 31  # the operands and outer axes of a `MapWalk`
_PACK_BYTES = 16
SQUARE = 32  # the side of a block's outputs in a convolution or a transposition
MOST_BLOCKS = 1 << 20  # beyond which each block takes several squares

DType = np.dtype[Any]
Operand = View | Number  # a view has the shape of the first operand


def pack_of(*dtypes: DType) -> int:
    """Return how many elements a thread takes at once, as `map` does."""
    return _PACK_BYTES // max(4, *(dtype.itemsize for dtype in dtypes))


def converts_in_load(stored: DType, computed: DType) -> bool:
    """Whether a kernel that computes in one dtype can read the other."""
    return computed.kind == "b" or bool(np.can_cast(stored, computed))


def words_of(room: tuple[int, int]) -> int:
    slots, outer_axes = room
    return 4 + 3 * slots + (1 + slots) * outer_axes


def fields_of(operands: Sequence[Operand], pack: int, room: tuple[int, int]) -> list[Any]:
    """Return a `Walk` in the memory order of the first operand. It starts with the number of packs.

    `room` has its template arguments, and `pack` the elements of a pack.
    """
    first: Any = operands[0]
    slots, outer_room = room
    still = (0,) * len(first.shape)
    strides = [x.strides if isinstance(x, View) else still for x in operands]
    strides += [still] * (slots - len(operands))
    (length, *steps), *outer = merged_axes(first.shape, strides, first.order) or [[1, *[0] * slots]]
    if len(outer) > outer_room:
        raise ShapeError(f"the GPU takes up to {outer_room + 1} strided axes, got {first.shape}")

    per_row = ceil_div(length, pack)
    fields: list[Any] = [first.size // (length or 1) * per_row, per_row, length, len(outer)]
    for index, operand in enumerate(operands):
        size, access = operand.dtype.itemsize, _CONSTANT
        if isinstance(operand, View):
            starts = (operand.pointer, *(axis[1 + index] for axis in outer))
            alignment = min(pack * size, _PACK_BYTES)
            packed = steps[index] == size and not any(start % alignment for start in starts)
            access = _PACKED if packed else _STRIDED
            fields += operand.pointer, steps[index]
        else:
            fields += operand, bytes(16 - size)
        fields += np.uint32(access), np.uint32(ALL_DTYPES.index(operand.dtype))
    fields.append(bytes(8 * 3 * (slots - len(operands))))
    for axis in outer:
        fields += axis
    return [*fields, bytes(8 * (1 + slots) * (outer_room - len(outer)))]


def walk(kernel: Kernel, operands: Sequence[Operand], pack: int, *further: Any) -> None:
    """Launch a kernel whose first parameter is a `MapWalk`, and whose first operand is a result."""
    first: Any = operands[0]
    if first.size:
        fields = fields_of(operands, pack, _MAP_ROOM)
        kernel.launch(striding_blocks(fields[0]), THREADS, *fields, *further)


def squares_of(rows: int, columns: int, side: int, matrices: int = 1) -> int:
    return min(matrices * ceil_div(rows, side) * ceil_div(columns, side), MOST_BLOCKS)


def unit_of(dtype: DType) -> DType:
    """Return the dtype in which elements of this size are moved."""
    return np.dtype(f"u{dtype.itemsize}") if dtype.itemsize <= 8 else dtype


@functools.cache
def _copy_kernel(source: DType, target: DType) -> Kernel:
    """Plain copies share a module, and so do the conversions from one dtype."""
    if source == target:
        source = target = unit_of(source)
        pairs = [(dtype, dtype) for dtype in dict.fromkeys(map(unit_of, ALL_DTYPES))]
    else:
        pairs = [(source, dtype) for dtype in ALL_DTYPES if dtype != source]
    lines = (f"COPY({a.name}, {b.name})" for a, b in pairs)
    return Kernel(source_of("copy.cu", lines), f"copy_{source.name}_to_{target.name}")


@functools.cache
def _transpose_kernel(itemsize: int) -> Kernel:
    return Kernel(source_of("transpose.cu"), f"transpose_{itemsize}")


def all_kernels() -> Iterator[Kernel]:
    yield from (_copy_kernel(source, target) for source in ALL_DTYPES for target in ALL_DTYPES)
    yield from (_transpose_kernel(dtype.itemsize) for dtype in ALL_DTYPES)


def _transposes(target: View, source: View) -> bool:
    """Copy a matrix, or a stack of them, by squares if its fastest axis changes."""
    axes = merged_axes(source.shape, [source.strides, target.strides], target.order)
    if not 2 <= len(axes) <= 3 or source.dtype != target.dtype:
        return False
    columns, *others = axes
    rows, *stack = sorted(others, key=lambda axis: abs(axis[1]))
    if not 0 < abs(rows[1]) < abs(columns[1]) or min(rows[0], columns[0]) < SQUARE // 4:
        return False
    matrices = stack[0] if stack else [1, 0, 0]
    blocks = squares_of(rows[0], columns[0], SQUARE, matrices[0])
    job = (source.pointer, target.pointer, *columns, *rows, *matrices)
    _transpose_kernel(source.dtype.itemsize).launch(blocks, THREADS, *job)
    return True


def copy(target: View, source: Operand) -> None:
    """Broadcast and convert `source` into `target`, which must not clobber it."""
    if source.dtype.kind == "c" and target.dtype.kind not in "bc":
        recording.spoil()
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=5)
    if isinstance(source, View):
        source = source.broadcast_to(target.shape)
        if target.size and _transposes(target, source):
            return
    pack = _PACK_BYTES // max(source.dtype.itemsize, target.dtype.itemsize)
    walk(_copy_kernel(source.dtype, target.dtype), [target, source], pack)
