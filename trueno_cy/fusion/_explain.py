"""A tracer that also writes down its passes and breaks."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from trueno_cy._core.listeners import source_line
from trueno_cy._neighbours import library_of
from trueno_cy._text import counted, source_at
from trueno_cy.fusion import _nesting
from trueno_cy.fusion._breaks import is_array
from trueno_cy.fusion._formula import Formula
from trueno_cy.fusion._neighbours import NeighbourTracer
from trueno_cy.fusion._plan import Plan


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name} x{n}" if n > 1 else name for name, n in Counter(names).items())


class Explainer(NeighbourTracer):
    def __init__(self) -> None:
        self.small = -1  # it tells what a large array would get
        self.lines: list[str] = []
        self.passes = self.breaks = 0

    def hold(self, value: Any) -> Any:
        """A branch on a truth value or a count shows too."""
        return self.placeholder(value) if isinstance(value, np.bool_) else super().hold(value)

    def note_break(self, reason: str) -> None:
        file, number = source_line()
        source = source_at(file, number)
        line = f"break at {file}:{number}: {reason}" + f"\n    {source}" * bool(source)
        if self.is_open and line not in self.lines[-1:]:
            self.lines.append(line)
            self.breaks += 1

    def note_formula(self, formula: Formula, leaves: list[Any]) -> None:
        self.passes += 1
        listed = _listed(function.__name__ for function, _ in formula.steps)
        self.lines.append(
            f"pass {self.passes}: {counted(len(formula.steps), 'operation')} over "
            f"{counted(len(leaves), f'{library_of(leaves[0])} array')}\n    {listed}"
        )

    def run_pass(self, plan: Plan, run: Callable[[Plan], Any], then: str) -> Any:
        self.passes += 1
        reads = counted(sum(leaf.ndim > 0 for leaf in plan.leaves), "array")
        ends = f"reduces by {then}" if then else f"writes {len(plan.dtypes)}"
        listed = _listed(name.removesuffix("_uniform") for name in plan.operations)
        self.lines.append(
            f"pass {self.passes}: {counted(len(plan.steps), 'operation')} over {plan.shape}, "
            f"reads {reads}, {ends}\n    {listed}"
        )
        return super().run_pass(plan, run, then)


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> str:
    """Call the function on copies of the arrays, and return a list of its passes and breaks."""

    def copy_of(value: Any) -> Any:
        if is_array(value):
            return value.astype(value.dtype)
        return copy.deepcopy(value) if library_of(value) else value

    def copied(value: Any) -> Any:
        return _nesting.in_tuples(copy_of, value)

    tracer = Explainer()
    tracer.run(function, copied(arguments), {key: copied(x) for key, x in keywords.items()})
    counts = f"{counted(tracer.passes, 'pass', 'es')}, {counted(tracer.breaks, 'break')}"
    return "\n".join([f"{getattr(function, '__name__', 'function')}: {counts}", *tracer.lines])
