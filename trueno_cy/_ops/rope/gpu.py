"""Launches the RoPE kernels (`rope.cu`), and chooses among them."""

import functools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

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


class Variant(NamedTuple):
    position: Literal["by value", "one", "one a row", "either"]
    layout: Literal["interleaved", "half", "either"]  # the precise kernels take it as a parameter

    @property
    def dtypes(self) -> tuple[str, ...]:
        return ("float32", "float64") if self.layout == "either" else ("float32",)


VARIANTS = {
    "rope": Variant("by value", "interleaved"),
    "rope_indirect": Variant("one", "interleaved"),
    "rope_neox": Variant("by value", "half"),
    "rope_neox_indirect": Variant("one", "half"),
    "batched_rope": Variant("one a row", "interleaved"),
    "rope_precise": Variant("by value", "either"),
    "rope_precise_indirect": Variant("either", "either"),
}
_NAMES = {variant: name for name, variant in VARIANTS.items()}


@functools.cache
def kernel_of(name: str, dtype: np.dtype[Any]) -> Kernel:
    return Kernel(source_of("rope.cu", (), dtype, **{f"WANT_{name}": 1}), name)


def all_kernels() -> Iterator[Kernel]:
    for name, variant in VARIANTS.items():
        yield from (kernel_of(name, np.dtype(dtype)) for dtype in variant.dtypes)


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

    variant, (heads, head_dim) = VARIANTS[name], x.shape[-2:]
    note_constant(steps := _steps_of(head_dim, theta))
    values: list[Any] = [array._view.pointer for array in (x, result, steps)]
    values += x.size // (heads * head_dim), heads, head_dim
    if variant.position == "by value":
        values.append(Number(np.uint32(positions), "rope", 1))
    else:
        per_row = variant.position == "one a row" or np.size(positions) > 1
        positions = _positions_on_device(positions, x.shape[:-2], per_row)
        values.append(positions._view.pointer)
        values += [np.uint32(per_row)] * (variant.position == "either")
    values += [np.uint32(halves)] * (variant.layout == "either")
    blocks = striding_blocks(ceil_div(x.size, _ELEMENTS_PER_THREAD))
    kernel_of(name, x.dtype).launch(blocks, THREADS, *values)
    return result


def _choose(positions: Any, halves: bool, precise: bool) -> str:
    by_value = type(positions) is int
    wanted = Variant(
        "by value" if by_value else "one a row" if positions.size > 1 else "one",
        "half" if halves else "interleaved",
    )
    if precise or wanted not in _NAMES:
        wanted = Variant("by value" if by_value else "either", "either")
    return _NAMES[wanted]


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
