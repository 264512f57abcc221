"""Computes pending nodes, in as few passes as their shapes allow."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from trueno_cy import _placement
from trueno_cy._core.recycling import new_result
from trueno_cy._operation import PythonOperation
from trueno_cy._view import compact_strides
from trueno_cy.fusion._graph import Node
from trueno_cy.fusion._plan import Plan, nodes_of_pass
from trueno_cy.fusion._registers import interpreter_of

_MOST_GPU_OPERANDS = 48  # a launch has 4 KB for them all

# Runs a plan, and may go on to do more with it, which the text names.
RunPass = Callable[[Plan, Callable[[Plan], Any], str], Any]


@functools.lru_cache(maxsize=256)
def _door(name: str) -> PythonOperation:
    def fused(*leaves: Any, work: Callable[[], Any], operations: str) -> Any:
        return work()

    fused.__name__ = fused.__qualname__ = f"fuse:{name}"
    return PythonOperation(fused, None)


def through_door(name: str, plan: Plan, run: Callable[[Plan], Any]) -> Any:
    """Run a pass as a call of its own, for the profiler and the trace."""
    work = functools.partial(run, plan)
    return _door(name)(*plan.leaves, work=work, operations=" ".join(plan.operations))


def _store(plan: Plan) -> tuple[Any, ...]:
    if _placement.runs_on_gpu(*plan.leaves):
        from trueno_cy.gpu import _fused

        return _fused.run(plan.shape, plan.order, plan.leaves, plan.steps, plan.dtypes)
    results = tuple(
        new_result(plan.shape, dtype, compact_strides(plan.shape, dtype.itemsize, plan.order))
        for dtype in plan.dtypes
    )
    interpreter_of(plan).run(results)
    return results


def plan_of(targets: Sequence[Node], run_pass: RunPass) -> Plan:
    """Plan one pass, first computing the smaller arrays that it broadcasts."""
    nodes = nodes_of_pass(targets)
    compute([x for x in nodes if x.value is None and x.shape != targets[0].shape], run_pass)
    return Plan(targets, nodes)


def _compute_alike(targets: Sequence[Node], run_pass: RunPass) -> None:
    plan = plan_of(targets, run_pass)
    if plan.first_free > _MOST_GPU_OPERANDS and _placement.runs_on_gpu(*plan.leaves):
        inside = [node for node in nodes_of_pass(targets) if node.value is None]
        earlier = inside[: len(inside) // 2]
        compute([node for node in earlier if node in targets] or earlier[-1:], run_pass)
        compute(targets, run_pass)
        return
    for target, value in zip(targets, run_pass(plan, _store, ""), strict=True):
        target.value, target.operands = value, ()


def compute(targets: Sequence[Node], run_pass: RunPass) -> None:
    """Give each target its value."""
    groups: dict[Any, dict[Node, None]] = {}
    for node in sorted(targets, key=lambda node: (node.size, len(node.shape))):
        groups.setdefault((node.shape, node.order, node.is_resident), {})[node] = None
    for group in groups.values():
        if left := [node for node in group if node.value is None]:
            _compute_alike(left, run_pass)
