"""Assembles and launches the kernel of a fused pass (`fused.cu`)."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trueno_cy._cuda.array import DeviceArray, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import Kernel
from trueno_cy._cuda.walk import PACK_BYTES, walk
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.elementwise import promotion
from trueno_cy._ops.elementwise.table import OPS, ROWS

_PARAMETER_WORDS = 4096 // 8

DTypes = tuple[np.dtype[Any], ...]
Steps = tuple[tuple[Any, tuple[int, ...], int], ...]  # a loop or two dtypes, sources and a slot


def _statements(leaves: DTypes, steps: Steps, results: DTypes) -> Iterator[str]:
    """The results are the first operands of the walk."""
    for slot, dtype in enumerate(leaves):
        yield f"LOAD(v{slot}, {dtype.name}_t, {len(results) + slot})"
    for action, sources, slot in steps:
        listed = ", ".join(f"v{source}" for source in sources)
        if type(action) is tuple:
            yield f"CAST(v{slot}, {action[1].name}_t, {listed})"
        else:
            kernel, produced = (dtype.name for dtype in action.dtypes[-2:])
            yield f"STEP(v{slot}, {produced}_t, {ROWS[action.row].name}, {kernel}, {listed})"
    for index, dtype in enumerate(results):
        yield f"STORE(v{len(leaves) + index}, {dtype.name}_t, {index})"


@functools.lru_cache(maxsize=1024)
def _kernel_of(leaves: DTypes, steps: Steps, results: DTypes, axes: int, pack: int) -> Kernel:
    heading = f"PASS({len(leaves) + len(results)}, {axes}, {pack},"
    return Kernel(
        source_of("fused.cu", [heading, *_statements(leaves, steps, results), ")"]), "fused"
    )


def all_kernels() -> Iterator[Kernel]:
    """There is no end to them, so this is one with every kind of statement."""
    single, double = np.dtype(np.float32), np.dtype(np.float64)
    sine = promotion.loop_of(OPS["sin"], "float64")
    yield _kernel_of((single,), (((single, double), (0,), 2), (sine, (2,), 1)), (double,), 1, 2)


def run(
    shape: Shape, order: Shape, leaves: Sequence[Any], steps: Sequence[Any], dtypes: DTypes
) -> tuple[Any, ...]:
    """Return the results of a pass, on the side where its leaves are."""
    on_device = any(isinstance(leaf, DeviceArray) for leaf in leaves)
    arrays: list[Any] = [
        x[()] if type(x) is np.ndarray and not x.ndim else to_device(x) for x in leaves
    ]
    results = [empty(shape, dtype, order) for dtype in dtypes]
    operands = [
        x if isinstance(x, np.generic) else x._view.broadcast_to(shape) for x in results + arrays
    ]

    count = len(operands)
    axes = min(max(len(shape) - 1, 1), (_PARAMETER_WORDS - 4 - 3 * count) // (1 + count))
    pack = PACK_BYTES // max(4, *(x.dtype.itemsize for x in operands))
    frozen = tuple((action, tuple(sources), slot) for action, sources, slot in steps)
    kernel = _kernel_of(tuple(x.dtype for x in arrays), frozen, dtypes, axes, pack)
    walk(kernel, operands, (count, axes), pack)
    return tuple(write_out(result, None, on_device) for result in results)
