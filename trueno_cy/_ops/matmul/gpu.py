"""Launches matrix products (`matmul.cu`)."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda import driver
from trueno_cy._cuda.array import DeviceArray, converted, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div
from trueno_cy._cuda.memory import Block
from trueno_cy._cuda.view import View, merged_axes
from trueno_cy._dispatch.validation import Shape, common_shape
from trueno_cy._ops.matmul.cpu import order_of_sums

_RUN, _JOINED, _STACK_AXES = 256, 16, 4
_PARTIAL_BYTES = 1 << 28
_THREADS_PER_MULTIPROCESSOR = 512  # that keep one busy


class Kernels(NamedTuple):
    multiply_large_tiles: Kernel
    multiply_low_tiles: Kernel
    multiply_elements: Kernel
    multiply_in_lanes: Kernel
    join_pieces: Kernel


@functools.cache
def kernels_of(dtype: np.dtype[Any]) -> Kernels:
    source = source_of("matmul.cu", dtype=dtype)
    return Kernels(*(Kernel(source, name) for name in Kernels._fields))


def all_kernels() -> Iterator[Kernel]:
    for dtype in ("float32", "float64", "int32", "int64"):
        yield from kernels_of(np.dtype(dtype))


class Factor(NamedTuple):
    """The rows of a, or the columns of b. Strides are in elements."""

    pointer: int
    lines: int
    line_stride: int
    term_stride: int

    def fields(self, offset: int, stack_strides: list[int], size: int) -> tuple[int, ...]:
        along_terms = abs(self.term_stride) <= abs(self.line_stride) or self.lines == 1
        fast, slow = self[2:][::-1] if along_terms else self[2:]
        pointer = self.pointer + offset * size
        aligned = pointer % 16 == 0 and all(s * size % 16 == 0 for s in (slow, *stack_strides))
        return (pointer, *self[1:], along_terms, fast == 1 and aligned)


class Product(NamedTuple):
    """A stack of products with a compact result. If a factor has few lines, it is `a`."""

    dtype: np.dtype[Any]
    a: Factor
    b: Factor
    c_strides: tuple[int, int]
    stack: list[list[int]]  # the length and the factors' strides of each axis, the fastest first
    in_lanes: bool
    section: int

    @property
    def matrices(self) -> int:
        return math.prod(length for length, *_ in self.stack)

    @property
    def outputs(self) -> int:
        return self.matrices * self.a.lines * self.b.lines


def _choose(p: Product, terms: int) -> tuple[Kernel, int, int]:
    """Return the kernel, the threads of its blocks, and the threads that one piece takes."""
    kernels, rows, columns = kernels_of(p.dtype), p.a.lines, p.b.lines
    pack = 16 // p.dtype.itemsize
    if p.in_lanes:
        return kernels.multiply_in_lanes, THREADS, p.outputs * 4 * pack
    if rows == 1 or columns <= 8 or (rows <= 4 and terms <= 16):
        return kernels.multiply_elements, THREADS, p.outputs
    large = p.matrices * ceil_div(rows, 128) * ceil_div(columns, 32 * pack)
    if rows > 64 and 2 * large * ceil_div(terms, _RUN) >= driver.device().multiprocessors:
        return kernels.multiply_large_tiles, 256, 256 * large
    low = p.matrices * ceil_div(rows, 16) * ceil_div(columns, 16 * pack)
    return kernels.multiply_low_tiles, 64, 64 * low


def _join(p: Product, source: int, target: int, pieces: int, group: int, in_pairs: bool) -> None:
    blocks = ceil_div(ceil_div(pieces, group) * p.outputs, THREADS)
    job = (source, target, p.outputs, pieces, group, in_pairs)
    kernels_of(p.dtype).join_pieces.launch(blocks, THREADS, *job)


def _sum(p: Product, first: int, terms: int, target: int) -> None:
    """Write the sums of these terms, which are a subtree of the sections, to `target`."""
    size, sections = p.dtype.itemsize, ceil_div(terms, p.section)
    each = p.outputs * size
    if sections > 2 and sections * each > _PARTIAL_BYTES:
        half, halves = p.section << (sections - 1).bit_length() - 1, Block(2 * each)
        _sum(p, first, half, halves.pointer)
        _sum(p, first + half, terms - half, halves.pointer + each)
        return _join(p, halves.pointer, target, 2, 2, True)

    kernel, threads, work = _choose(p, terms)
    idles = work * sections < _THREADS_PER_MULTIPROCESSOR * driver.device().multiprocessors // 2
    piece = _RUN if idles and not p.in_lanes else p.section
    pieces = ceil_div(terms, piece)
    partial = Block(pieces * each if pieces > 1 else 0)
    job: list[int] = []
    for i, factor in enumerate((p.a, p.b), 1):
        job += factor.fields(first * factor.term_stride, [axis[i] for axis in p.stack], size)
    job += (partial.pointer if pieces > 1 else target, *p.c_strides, terms, piece, pieces)
    job += (p.matrices, *itertools.chain(*p.stack), *(1, 0, 0) * (_STACK_AXES - len(p.stack)))
    kernel.launch(ceil_div(work * pieces, threads), threads, *job)

    while pieces > 1:
        group = _JOINED if piece == p.section else p.section // piece
        left = ceil_div(pieces, group)
        joined = Block(left * each if left > 1 else 0)
        into = joined.pointer if left > 1 else target
        _join(p, partial.pointer, into, pieces, group, piece == p.section)
        partial, pieces, piece = joined, left, p.section
    return None


def _converted(x: DeviceArray, dtype: np.dtype[Any]) -> DeviceArray:
    wraps_alike = x.dtype.kind == "u" and dtype.kind == "i" and x.itemsize == dtype.itemsize
    return x if wraps_alike else converted(x, dtype)


def _run(a: View, b: View, c: View, stack_order: Shape, order: tuple[bool, int]) -> None:
    """Multiply stacks of equal shape into a compact `c`."""
    size = c.dtype.itemsize
    a_strides, b_strides = (tuple(s // size for s in x.strides) for x in (a, b))
    (rows, terms), columns = a.shape[-2:], b.shape[-1]
    stack = merged_axes(a.shape, [a_strides, b_strides], stack_order)
    inner, outer = stack[:_STACK_AXES], stack[_STACK_AXES:][::-1]
    dtype = np.dtype(f"i{size}") if c.dtype.kind == "u" else c.dtype
    for index, places in enumerate(np.ndindex(*(length for length, *_ in outer))):
        a_at, b_at = (
            x.pointer + size * sum(k * axis[i] for k, axis in zip(places, outer, strict=True))
            for i, x in ((1, a), (2, b))
        )
        left = Factor(a_at, rows, *a_strides[-2:])
        right = Factor(b_at, columns, *b_strides[:-3:-1])
        p = Product(dtype, left, right, (columns, 1), inner, *order)
        if rows > columns and columns <= 64:
            exchanged = [[length, second, first] for length, first, second in inner]
            p = Product(dtype, right, left, (1, columns), exchanged, *order)
        _sum(p, 0, terms, c.pointer + index * p.outputs * size)


def multiply(a: Any, b: Any, dtype: np.dtype[Any], out: Any = None) -> DeviceArray:
    """Return the product of checked arguments, which is `out` if that could take it directly."""
    x, y = to_device(a), to_device(b)
    x, y = x if a.ndim > 1 else x[None], y if b.ndim > 1 else y[:, None]
    (rows, terms), columns = x.shape[-2:], y.shape[-1]
    order = order_of_sums(rows, columns, terms, x.strides[-2:], y.strides[-2:])
    stack = common_shape(x.shape[:-2], y.shape[:-2])
    computed = dtype if dtype.itemsize >= 4 else np.dtype("f4" if dtype.kind == "f" else "i4")
    x, y = _converted(x, computed), _converted(y, computed)
    views = [v._view.broadcast_to(stack + v.shape[-2:]) for v in (x, y)]
    stack_order = memory_order(stack, [view.strides[:-2] for view in views])

    shape = stack + (rows,) * (a.ndim > 1) + (columns,) * (b.ndim > 1)
    layout = (*range(len(stack), len(shape))[::-1], *stack_order)
    fits = isinstance(out, DeviceArray) and out.shape == shape and out.dtype == dtype == computed
    fits = fits and out._view.is_compact(layout) and may_write_into(out._view, beside=views)
    result: DeviceArray = out if fits else empty(shape, computed, layout)
    if result.size and terms:
        _run(views[0], views[1], result._view, stack_order, order)
    elif result.size:
        result[...] = 0
    return result.astype(dtype, copy=False)


def matmul(a: Any, b: Any, dtype: np.dtype[Any], out: Any) -> Any:
    result = write_out(multiply(a, b, dtype, out), out, isinstance(a, DeviceArray))
    return result[()] if out is None and isinstance(result, np.ndarray) else result


def compute_on_device(compute: Callable[[list[Any]], Any], *arrays: Any) -> Any:
    result = compute(list(map(to_device, arrays)))
    return write_out(result, None, isinstance(arrays[0], DeviceArray))


def ones_beside(x: DeviceArray, dtype: np.dtype[Any]) -> DeviceArray:
    one = empty((), dtype)
    one[...] = 1
    return one._broadcast_to(x.shape[1:])


def _centred(x: Any, centring: Any) -> Any:
    rows = x.astype(centring.dtype)
    rows *= centring[0, :, None]
    for entries in centring[1:]:
        rows -= entries[:, None]
    return rows


def multiply_centred(a: Any, b: Any, out: Any, a_centring: Any, b_centring: Any) -> Any:
    """Like the CPU's function of this name, but on centred copies."""
    x = _centred(a, a_centring)
    if b_centring is not None:
        b = x.T if b_centring is a_centring else _centred(b.T, b_centring).T
    return matmul(x, b, x.dtype, out)
