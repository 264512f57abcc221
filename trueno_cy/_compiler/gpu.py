"""Assembles and launches the kernel of some fused passes (`fused.cu`)."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler.steps import Pass
from trueno_cy._cuda import walk
from trueno_cy._cuda.array import DeviceArray, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, striding_blocks
from trueno_cy._cuda.recording import Number
from trueno_cy._ops.elementwise import promotion
from trueno_cy._ops.elementwise.gpu import body_of
from trueno_cy._ops.elementwise.table import OPS, ROWS

PARAMETER_WORDS = 4096 // 8
_SHIFT_WORDS = 4

DTypes = tuple[np.dtype[Any], ...]
Steps = tuple[tuple[Any, tuple[int, ...], int], ...]  # a loop or two dtypes, sources and a slot


class Code(NamedTuple):
    """All that the text of one pass depends on."""

    leaves: DTypes
    rolled_axes: tuple[int, ...]  # how many each leaf has
    steps: Steps
    results: DTypes
    outer_axes: int

    @property
    def room(self) -> tuple[int, int]:
        return len(self.leaves) + len(self.results), self.outer_axes

    @property
    def pack(self) -> int:
        return walk.pack_of(*self.leaves, *self.results)

    @property
    def words(self) -> int:
        return walk.words_of(self.room) + _SHIFT_WORDS * sum(self.rolled_axes)

    def statements(self) -> Iterator[str]:
        """The results are the first operands of the walk."""
        for slot, (dtype, axes) in enumerate(zip(self.leaves, self.rolled_axes, strict=True)):
            load = f"v{slot}, {dtype.name}_t, {len(self.results) + slot}"
            yield (
                f"ROLL({load}, {sum(self.rolled_axes[:slot])}, {axes})" if axes else f"LOAD({load})"
            )
        for action, sources, slot in self.steps:
            if type(action) is tuple:
                yield f"CAST(v{slot}, {action[1].name}_t, v{sources[0]})"
                continue
            op, kernel, produced = ROWS[action.row], *(dtype.name for dtype in action.dtypes[-2:])
            listed = ", ".join(f"v{x}" for x in (sources[::-1] if op.reverses(kernel) else sources))
            yield f"STEP(v{slot}, {produced}_t, {body_of(op, kernel)}, {listed})"
        for index, dtype in enumerate(self.results):
            yield f"STORE(v{len(self.leaves) + index}, {dtype.name}_t, {index})"


@functools.lru_cache(maxsize=1024)
def _kernel_of(*codes: Code) -> Kernel:
    parameters = (
        f"PARAMETER(p{i}, {code.room[0]}, {code.outer_axes}, {sum(code.rolled_axes)})"
        for i, code in enumerate(codes)
    )
    lines = [f"KERNEL({', '.join(parameters)}) {{"]
    for i, code in enumerate(codes):
        lines += f"PASS(p{i}, {code.pack},", *code.statements(), ")"
    return Kernel(source_of("fused.cu", [*lines, "}"]), "fused")


def all_kernels() -> Iterator[Kernel]:
    """There is no end to them, so this is one with every kind of statement."""
    single, double = np.dtype(np.float32), np.dtype(np.float64)
    steps = ((single, double), (0,), 2), (promotion.loop_of(OPS["sin"], "float64"), (2,), 1)
    yield _kernel_of(*(Code((single,), (axes,), steps, (double,), 1) for axes in (0, 2)))


def code_of(work: Pass) -> Code:
    leaves = tuple(x.dtype for x in work.inputs)
    rolled = tuple(len(getattr(x, "shifts", ())) for x in work.inputs)
    steps = tuple((step.action, work.sources(step), work.slots[step]) for step in work.steps)
    code = Code(leaves, rolled, steps, tuple(target.dtype for target in work.targets), 0)
    most = (PARAMETER_WORDS - code.words) // (1 + code.room[0])
    return code._replace(outer_axes=max(min(len(work.targets[0].shape) - 1, most), 1))


def _fields_of(code: Code, leaves: Sequence[Any], results: Sequence[DeviceArray]) -> list[Any]:
    shape, order = results[0].shape, results[0]._view.order
    operands: list[Any] = [result._view for result in results]
    shifts: list[int] = []
    for leaf in leaves:
        if type(leaf) is Number:
            operands.append(leaf)
            continue
        operands.append(view := getattr(leaf, "array", leaf)._view.broadcast_to(shape))
        for own, count in getattr(leaf, "shifts", {}).items():
            axis = own + len(shape) - leaf.ndim
            faster = math.prod(shape[other] for other in order[: order.index(axis)])
            length, stride = shape[axis], view.strides[axis]
            shifts += length * faster, count * faster, (length - count) * stride, -count * stride
    return [*walk.fields_of(operands, code.pack, code.room), *shifts]


def launch(passes: Sequence[tuple[Pass, Sequence[DeviceArray]]]) -> tuple[DeviceArray, ...]:
    """Run passes over device arrays, in no order, into their results."""
    codes = [code_of(work) for work, _ in passes]
    _launch(
        codes, [_fields_of(code, w.inputs, to) for code, (w, to) in zip(codes, passes, strict=True)]
    )
    return tuple(result for _, results in passes for result in results)


def _launch(codes: Sequence[Code], fields: Sequence[list[Any]]) -> None:
    if packs := max(own[0] for own in fields):
        values = (value for own in fields for value in own)
        _kernel_of(*codes).launch(striding_blocks(packs), THREADS, *values)


def run(work: Pass) -> tuple[Any, ...]:
    """Return the results of a pass, on the side where its leaves are."""
    _, on_device, order = work.targets[0].kind
    leaves = work.inputs
    if not on_device:
        leaves = [to_device(x) if x.ndim else Number(x[()]) for x in leaves]
    results = [empty(target.shape, target.dtype, order) for target in work.targets]
    code = code_of(work)
    _launch([code], [_fields_of(code, leaves, results)])
    return tuple(write_out(result, None, on_device) for result in results)
