"""Launches the RoPE kernels (`rope.cu`), and chooses among them."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, compact, to_device, upload, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div, striding_blocks
from trueno_cy._cuda.outputs import prepare_out
from trueno_cy._cuda.recording import Number, note_constant
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy._ops.rope import angles

_FLOAT32, _UINT32 = np.dtype(np.float32), np.dtype(np.uint32)
_ELEMENTS_PER_THREAD = 8  # at the least


@functools.cache
def kernel_of(name: str, dtype: np.dtype[Any]) -> Kernel:
    return Kernel(source_of("rope.cu", (), dtype, **{f"WANT_{name}": 1}), name)


def all_kernels() -> Iterator[Kernel]:
    for name in ("rope", "rope_indirect", "rope_neox", "rope_neox_indirect", "batched_rope"):
        yield kernel_of(name, _FLOAT32)
    for name in ("rope_precise", "rope_precise_indirect"):
        yield from (kernel_of(name, np.dtype(dtype)) for dtype in ("float32", "float64"))


@functools.lru_cache(maxsize=64)
def _steps_of(head_dim: int, theta: float) -> DeviceArray:
    return upload(angles.steps_of(head_dim, theta))


def _positions_on_device(positions: Any, rows: tuple[int, ...], per_row: bool) -> DeviceArray:
    if not isinstance(positions, DeviceArray):
        positions = to_device(np.asarray(positions, _UINT32))
    if per_row:
        positions = positions._broadcast_to(rows)
    return compact(positions, dtype=_UINT32)


def launch(
    name: str, x: DeviceArray, positions: Any, theta: float, halves: bool, out: DeviceArray | None
) -> DeviceArray:
    """Run a kernel on a compact (..., heads, head_dim) array, into `out` if that suits."""
    result = prepare_out(x.shape, x.dtype, out, x, positions)
    if x.size == 0:
        return result

    heads, head_dim = x.shape[-2:]
    note_constant(steps := _steps_of(head_dim, theta))
    values: list[Any] = [array._view.pointer for array in (x, result, steps)]
    values += x.size // (heads * head_dim), heads, head_dim
    if name in ("rope", "rope_neox", "rope_precise"):
        values.append(Number(np.uint32(positions), "rope", 1))
    else:
        per_row = name == "batched_rope" or np.size(positions) > 1
        positions = _positions_on_device(positions, x.shape[:-2], per_row)
        values.append(positions._view.pointer)
        values += [np.uint32(per_row)] * (name == "rope_precise_indirect")
    values += [np.uint32(halves)] * name.startswith("rope_precise")
    blocks = striding_blocks(ceil_div(x.size, _ELEMENTS_PER_THREAD))
    kernel_of(name, x.dtype).launch(blocks, THREADS, *values)
    return result


def _choose(positions: Any, halves: bool, precise: bool) -> str:
    by_value = type(positions) is int
    per_row = not by_value and positions.size > 1
    if precise or (per_row and halves):
        return "rope_precise" if by_value else "rope_precise_indirect"
    if per_row:
        return "batched_rope"
    return "rope" + "_neox" * halves + "_indirect" * (not by_value)


def rope(
    x: Any,
    positions: Any,
    theta: float,
    halves: bool,
    precise: bool,
    dtype: np.dtype[Any],
    out: Any,
) -> Any:
    on_device = isinstance(x, DeviceArray)
    kernel = kernel_dtype(dtype)
    name = _choose(positions, halves, precise or kernel != _FLOAT32)
    into = out if on_device and kernel == dtype else None
    result = launch(name, compact(to_device(x), dtype=kernel), positions, theta, halves, into)
    return write_out(result.astype(dtype, copy=False), out, on_device)
