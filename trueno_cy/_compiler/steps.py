"""Elementwise work on other libraries' arrays that waits, and its division into passes."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler import observing
from trueno_cy._compiler.machine import Deferred
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.elementwise.api import reciprocal, sqrt, square

_MOST_STEPS = 256
_MOST_OPERANDS = 48  # a CUDA launch has 4 KB for them all
_POWERS = {(int, 2): square, (float, 0.5): sqrt, (int, -1): reciprocal}


class Origin(NamedTuple):
    function: str
    filename: str
    line: int


class Call(NamedTuple):
    """An elementwise operation, as the program has it and as we do it."""

    original: Callable[..., Any]
    arguments: tuple[Any, ...]
    ours: Any  # an elementwise function, `clip` or `where`
    operands: tuple[Any, ...]
    is_operator: bool

    def shortcut(self, dtype: np.dtype[Any] | None) -> Any:
        """Return the function that NumPy's `**` takes for a base of this dtype, or None."""
        exponent = self.operands[-1]
        if self.original is not operator.pow or type(exponent) not in (int, float):
            return None
        is_float = dtype is not None and dtype.kind in "fc"
        return _POWERS.get((type(exponent), exponent)) if is_float else None


class Step:
    """An array or a number, or how to compute an array from other steps."""

    __slots__ = ("action", "dtype", "kind", "name", "operands", "origin", "shape", "value")

    action: Any
    origin: Origin
    name: str
    # What the steps of one pass have in common. It starts with the function that runs them.
    kind: tuple[Any, ...]

    def __init__(self, shape: Shape, dtype: Any, operands: Sequence["Step"] = ()) -> None:
        self.shape, self.dtype, self.operands = shape, dtype, operands
        self.value: Any = None


def leaf(value: Any) -> Step:
    step = Step(getattr(value, "shape", ()), getattr(value, "dtype", None))
    step.value = value
    return step


def _in_order(targets: Iterable[Step]) -> list[Step]:
    """Return the targets and all that they need, operands first."""
    listed: dict[Step, None] = {}
    stack = [(target, False) for target in targets][::-1]
    while stack:
        step, is_ready = stack.pop()
        if is_ready or not step.operands:
            listed[step] = None
        elif step not in listed:
            stack.append((step, True))
            stack += [(operand, False) for operand in step.operands[::-1]]
    return list(listed)


class Pass:
    """The steps that give some targets, and the values that they read, each once."""

    def __init__(self, targets: Sequence[Step]) -> None:
        self.targets = targets
        self.inputs: list[Any] = []
        self.steps: list[Step] = []
        self.slots: dict[Step, int] = {}  # through the inputs, the targets, and then the rest
        known: dict[Any, int] = {}
        for step in _in_order(targets):
            if step.operands:
                self.steps.append(step)
                continue
            # Numbers stay apart, so that their values have no say in the code.
            key = getattr(step.value, "_view", id(step.value)) if step.shape else step
            self.slots[step] = known.setdefault(key, len(self.inputs))
            self.inputs += [step.value] * (self.slots[step] == len(self.inputs))
        for slot, step in enumerate(dict.fromkeys([*targets, *self.steps]), len(self.inputs)):
            self.slots[step] = slot
        self.origin = self.steps[-1].origin

    def sources(self, step: Step) -> tuple[int, ...]:
        return tuple([self.slots[operand] for operand in step.operands])

    @property
    def operations(self) -> list[str]:
        return [step.name for step in self.steps if step.name]

    def announce(self, noun: str) -> None:
        """Tell `explain` of a pass that the machine does not run."""
        count = sum(bool(np.ndim(x)) for x in self.inputs)
        name, filename, line = self.origin
        inputs = f"{count} {noun}{'s' * (count != 1)}"
        observing.note_deferred_pass(name, self.operations, inputs, filename, line)


def _compute_alike(targets: list[Step]) -> None:
    work = Pass(targets)
    is_large = len(work.steps) > _MOST_STEPS or len(work.inputs) + len(targets) > _MOST_OPERANDS
    if is_large:
        half = len(work.steps) // 2
        needed = {*targets, *(operand for step in work.steps[half:] for operand in step.operands)}
        compute_steps([step for step in work.steps[:half] if step in needed])
        compute_steps(targets)
        return
    for target, value in zip(targets, targets[0].kind[0](work), strict=True):
        target.value, target.operands = value, ()


def compute_steps(targets: Sequence[Step]) -> None:
    """Give each target its value, with one pass for those of a kind and a shape."""
    groups: dict[Any, list[Step]] = {}
    wanted = set(targets)
    for step in _in_order(targets):
        if step.operands and step in wanted:
            groups.setdefault((step.kind, step.shape), []).append(step)
    for group in groups.values():
        if left := [step for step in group if step.operands]:
            _compute_alike(left)


class Pending(Deferred):
    """What the machine holds in place of an array. An in-place operator gives it a new step."""

    __slots__ = ("step",)

    def __init__(self, step: Step) -> None:
        self.step = step

    def as_array(self) -> Any:
        """Return what the program gets, once the step has its value."""
        return self.step.value

    @staticmethod
    def compute(deferred: list["Pending"]) -> list[Any]:
        compute_steps([pending.step for pending in deferred])
        arrays = {pending: pending.as_array() for pending in dict.fromkeys(deferred)}
        return [arrays[pending] for pending in deferred]
