"""Launches attention (`attention.cu`)."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, converted, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div, striding_blocks
from trueno_cy._cuda.memory import Block
from trueno_cy._cuda.outputs import MOST_BLOCKS, prepare_out
from trueno_cy._cuda.view import View, merged_axes
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.attention.cpu import FEW_ROWS, span_of
from trueno_cy.errors import ShapeError

_BATCH_AXES = 4
_BAND_BYTES = 256  # of one element from each of a band's rows
_NARROW, _WIDE = 64, 128  # slices of the values' head_dim
_MOST_SLICES = 65_535


@functools.cache
def _kernel(name: str, dtype: np.dtype[Any], width: int = _WIDE) -> Kernel:
    macros = {"FEW_ROWS": int(name != "attend_many_rows"), "WIDTH": width // 16}
    return Kernel(source_of("attention.cu", (), dtype, **macros), name)


def all_kernels() -> Iterator[Kernel]:
    for dtype in map(np.dtype, "fd"):
        yield from (_kernel(name, dtype) for name in ("summarise_few_rows", "join_spans"))
        yield _kernel("attend_many_rows", dtype, _NARROW)
    yield _kernel("attend_many_rows", np.dtype(np.float32), _WIDE)


def attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any,
    causal: bool,
    scale: float,
    shape: Shape,
    dtype: Any,
    out: Any,
) -> Any:
    kernel = kernel_dtype(dtype)
    arrays = [converted(array, kernel) for array in (q, k, v)]
    views = [array._view.broadcast_to((*shape[:-3], *array.shape[-3:])) for array in arrays]
    mask_view = View(0, (), (), kernel)
    if mask is not None:
        stored = mask.dtype if mask.dtype == bool else np.promote_types(mask.dtype, kernel)
        arrays.append(converted(mask, stored))
        mask_view = arrays[-1]._view
    views.append(mask_view.broadcast_to((*shape[:-1], views[1].shape[-2])))
    result = prepare_out(shape, dtype, out, None, *arrays)
    if result.size:
        _launch(views, result._view, causal, scale)
    return write_out(result.astype(dtype, copy=False), out, isinstance(q, DeviceArray))


def _launch(views: Sequence[View], out: View, causal: bool, scale: float) -> None:
    *batch, heads, queries, value_dim = out.shape
    key_heads, keys, key_dim = views[1].shape[-3:]
    axes = merged_axes(out.shape, [view.strides for view in views], range(len(batch))[::-1])
    if len(axes) > _BATCH_AXES or value_dim > _NARROW * _MOST_SLICES:
        raise ShapeError(
            f"attention: the GPU takes up to {_BATCH_AXES} strided batch axes and a head_dim of "
            f"{_NARROW * _MOST_SLICES}, got a result of shape {out.shape}"
        )
    axes += [[1, 0, 0, 0, 0]] * (_BATCH_AXES - len(axes))
    group, dtype = heads // key_heads, out.dtype
    rows = queries * group
    span = span_of(rows, keys)
    spans = max(ceil_div(keys, span), 1)

    def run(kernel: Kernel, tasks_per_head: int, width: int, summaries: int) -> None:
        tasks = math.prod(batch) * key_heads * tasks_per_head
        values: list[Any] = [n for view in views for n in (view.pointer, *view.strides[-3:])]
        values += out.pointer, summaries, tasks, key_heads, group, queries, keys, key_dim, value_dim
        values += span, spans, int(causal), views[3].dtype.itemsize, scale
        values += [n for axis in axes for n in axis]
        kernel.launch((min(tasks, MOST_BLOCKS), ceil_div(value_dim, width)), THREADS, *values)

    if rows > FEW_ROWS:
        width = _WIDE if value_dim > _NARROW and dtype == np.float32 else _NARROW
        bands = ceil_div(rows, _BAND_BYTES // dtype.itemsize)
        run(_kernel("attend_many_rows", dtype, width), bands, width, 0)
        return
    summaries = Block(out.size // value_dim * spans * (value_dim + 2) * dtype.itemsize)
    run(_kernel("summarise_few_rows", dtype), spans, _WIDE, summaries.pointer)
    values = summaries.pointer, out.pointer, out.size, value_dim, spans
    _kernel("join_spans", dtype).launch(striding_blocks(out.size), THREADS, *values)
