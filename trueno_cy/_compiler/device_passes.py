"""Divides the work of a `device_batch` among as few launches as its reads and writes allow.

The threads of a launch run in no order. So no pass in it may read what another thread writes, and a
new launch begins where the program reads, or writes again, part of what it has assigned.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler import foreign, gpu, on_device
from trueno_cy._compiler.machine import Deferred
from trueno_cy._compiler.on_device import Assignment, DevicePending, Rolled, copy_step
from trueno_cy._compiler.steps import Origin, Pass, Step, compute_steps, leaf
from trueno_cy._cuda.array import DeviceArray, empty
from trueno_cy._cuda.array_base import Layout, layout_of
from trueno_cy._cuda.plans import is_variable
from trueno_cy._cuda.recording import Number
from trueno_cy._cuda.view import View, compact_strides

PLANNED_AS = "fused"
_MOST_RESULTS, _MOST_OPERANDS, _MOST_STEPS = 16, 48, 256  # of one pass
_OVERLAP_EFFORT: Any = 1000
_NOWHERE = Origin("", "", 0)


class Description(NamedTuple):
    layout: Layout
    dtypes: tuple[Any, ...]  # of each argument that becomes a constant, and None for the others
    writes: bool  # into its first argument, which is an array
    updates: bool  # its first argument, which is a handle


def _is_handle(value: Any) -> bool:
    return isinstance(value, Deferred) and hasattr(value, "layout")


def _stand_in(layout: Layout) -> DevicePending:
    source = Step(layout.shape, layout.dtype)
    order = View(0, layout.shape, layout.strides, layout.dtype).order
    return DevicePending(copy_step(source, layout.shape, layout.dtype, order, _NOWHERE))


def _new_steps(step: Step, known: dict[Step, None]) -> list[Step]:
    """Add the few steps of one operation to those known, operands first, and return them."""
    if step in known:
        return []
    steps = [*(new for operand in step.operands for new in _new_steps(operand, known)), step]
    known[step] = None
    return steps


def _constants(steps: Iterable[Step], arguments: Sequence[Any]) -> dict[int, Step]:
    """Return the constants of one operation, by the place of their argument."""
    places = [i for i, x in enumerate(arguments) if x is not None and type(x) is not str]
    return {places[step.action]: step for step in steps if type(step.value) is np.ndarray}


def describe(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return a `Description`, a view or a fact that needs no work, or NotImplemented."""
    given = tuple(_stand_in(x.layout) if _is_handle(x) else x for x in arguments)
    found = foreign.attempt(_NOWHERE, function, given, keywords)
    if not isinstance(found, DevicePending):
        return found
    step = found.step
    constants = _constants(_new_steps(step, {}), arguments)
    strides = compact_strides(step.shape, step.dtype.itemsize, step.kind[2])
    return Description(
        layout_of(step.shape, strides, step.dtype, True),
        tuple(constants[i].dtype if i in constants else None for i in range(len(arguments))),
        type(found) is Assignment,
        found is given[0],
    )


def compute(log: Sequence[tuple[Any, ...]], handles: Sequence[Any]) -> tuple[DeviceArray, ...]:
    """Do the operations of a batch, and return the arrays of these handles."""
    pendings: dict[Any, DevicePending] = {}
    steps: dict[Step, None] = {}
    targets = {}
    for handle, function, arguments, keywords, (body, pc, name), number, _ in log:
        given = tuple(pendings[x] if _is_handle(x) else x for x in arguments)
        origin = Origin(name, body.filename, body.line_of(pc))
        pendings[handle] = found = foreign.attempt(origin, function, given, keywords)
        for place, step in sorted(_constants(_new_steps(found.step, steps), arguments).items()):
            varies = is_variable(arguments[place])
            step.value = Number(step.value[()], PLANNED_AS, number if varies else -1)
            number += varies
        if type(found) is Assignment:
            targets[found.step] = found.target
    live = [pendings[handle].step for handle in handles]
    _Schedule(list(steps), targets, set(live)).run()
    return tuple(step.value for step in live)


def _on_host(view: View) -> Any:
    """Return an array with the same addresses, which must never be read."""
    fields = {"shape": view.shape, "strides": view.strides, "typestr": view.dtype.str, "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=fields | {"data": (view.pointer, True)}))


def _overlaps(value: Any, target: DeviceArray) -> bool:
    array = value.array if type(value) is Rolled else value
    if not isinstance(array, DeviceArray):
        return False
    pair = _on_host(array._view), _on_host(target._view)
    return np.may_share_memory(*pair, max_work=_OVERLAP_EFFORT)


def _is_same(value: Any, target: DeviceArray) -> bool:
    return isinstance(value, DeviceArray) and value._view == target._view


def _leaves(step: Step, ends: Iterable[Step] = ()) -> Iterator[Any]:
    stack, seen = [step], {step, *ends}
    while stack:
        if not (step := stack.pop()).operands:
            yield step.value
        stack += [operand for operand in step.operands if operand not in seen]
        seen.update(step.operands)


class _Schedule:
    def __init__(
        self, steps: list[Step], targets: dict[Step, DeviceArray], live: set[Step]
    ) -> None:
        needed = {*live, *targets}
        for step in reversed(steps):
            needed.update(step.operands if step in needed else ())
        self.steps = [step for step in steps if step in needed]
        self.targets, self.live = targets, live
        self.writes: dict[Step, DeviceArray] = {}  # of the next launch

    def run(self) -> None:
        for index, step in enumerate(self.steps):
            if step in self.targets:
                self._write(index, step, self.targets[step])
            elif not step.operands:
                self._read(index, step)
        self._flush(len(self.steps))

    def _read(self, index: int, step: Step) -> None:
        for write, target in self.writes.items():
            if _is_same(step.value, target):  # it can take what was assigned, in a register
                step.value, step.operands, step.name = None, (write,), "copy"
                step.action, step.origin, step.kind = (
                    (step.dtype, step.dtype),
                    write.origin,
                    write.kind,
                )
                return
        if any(_overlaps(step.value, target) for target in self.writes.values()):
            self._flush(index)

    def _write(self, index: int, step: Step, target: DeviceArray) -> None:
        others = {write: to for write, to in self.writes.items() if not _is_same(to, target)}
        read = (x for write in others for x in _leaves(write) if not _is_same(x, target))
        if any(_overlaps(x, target) for x in (*others.values(), *read)):
            self._flush(index)
            others = {}
        self.writes = others | {step: target}

    def _flush(self, index: int) -> None:
        """Launch the writes so far, and with them the earlier steps that cannot wait."""
        later = [self.targets[step] for step in self.steps[index:] if step in self.targets]

        def is_overwritten(step: Step) -> bool:
            """Whether a write changes what it reads: now, or later under a neighbouring thread."""
            return any(
                _overlaps(x, target)
                for x in _leaves(step, self.writes)
                for target in (*self.writes.values(), *(to for to in later if not _is_same(x, to)))
            )

        used_later = {operand for step in self.steps[index:] for operand in step.operands}
        results = dict(self.writes)
        for step in self.steps[:index]:
            is_due = step in self.live or (step in used_later and is_overwritten(step))
            if step.operands and step not in results and is_due:
                results[step] = empty(step.shape, step.dtype, step.kind[2])
        _compute(results, set(self.writes))
        for step, array in results.items():
            step.value, step.operands = array, ()
        self.writes = {}


def _pass_for(steps: Sequence[Step]) -> Pass | None:
    """Return a pass that copies these steps. If one cannot hold them, compute half of the work."""
    copies = [copy_step(x, x.shape, x.dtype, x.kind[2], x.origin) for x in steps]
    for copy in copies:
        copy.name = ""
    work = Pass(copies)
    inner = [step for step in work.steps if step not in copies]
    has_room = len(work.inputs) + len(copies) <= _MOST_OPERANDS and len(inner) <= _MOST_STEPS
    if has_room and gpu.code_of(work).words <= gpu.PARAMETER_WORDS:
        return work
    half = (len(inner) + 1) // 2
    needed = {operand for step in (*inner[half:], *copies) for operand in step.operands}
    compute_steps([step for step in inner[:half] if step in needed])
    return None


def _compute(results: dict[Step, DeviceArray], writes: set[Step]) -> None:
    """Compute steps from the arrays as they are. A write that a thread could see goes by a copy."""
    groups: dict[Any, list[Step]] = {}
    for step in results:
        groups.setdefault((step.shape, step.kind[2]), []).append(step)
    parts = [
        group[first : first + _MOST_RESULTS]
        for group in groups.values()
        for first in range(0, len(group), _MOST_RESULTS)
    ]
    passes: list[Any] = [None]
    while None in passes:
        passes = list(map(_pass_for, parts))

    staged: dict[Step, DeviceArray] = {}
    launches: list[list[tuple[Pass, list[DeviceArray]]]] = []
    words = gpu.PARAMETER_WORDS
    for steps, work in zip(parts, passes, strict=True):
        arrays = [results[step] for step in steps]
        for i, (step, target) in enumerate(zip(steps, arrays, strict=True)):
            read = (
                x
                for each in passes
                for x in each.inputs
                if each is not work or not _is_same(x, target)
            )
            if step in writes and any(_overlaps(x, target) for x in read):
                arrays[i] = empty(step.shape, step.dtype, step.kind[2])
                staged[
                    copy_step(leaf(arrays[i]), step.shape, step.dtype, step.kind[2], step.origin)
                ] = target
        if (words := words + gpu.code_of(work).words) > gpu.PARAMETER_WORDS:
            launches.append([])
            words = gpu.code_of(work).words
        launches[-1].append((work, arrays))
    for launch in launches:
        on_device.observed([work for work, _ in launch], functools.partial(gpu.launch, launch))
    if staged:
        _compute(staged, set())
