"""Reductions of pending work: each thread computes a piece into its cache, and reduces it there."""

import math
from collections.abc import Callable
from typing import Any

from trueno_cy import _arguments, _placement
from trueno_cy._core.mirror import numpy_acts_on_errors
from trueno_cy._core.programs import Form
from trueno_cy._reducers import REDUCERS, program_for
from trueno_cy.fusion._graph import Node
from trueno_cy.fusion._plan import Plan
from trueno_cy.fusion._registers import interpreter_of


def reduction_of(
    name: str, node: Node, axis: Any, keywords: dict[str, Any]
) -> Callable[[Plan], Any] | None:
    """Return what reduces the pass of `node`, or None if its array must be stored."""
    reducer, shape = REDUCERS[name], node.shape
    keepdims, ddof = keywords.get("keepdims", False), keywords.get("ddof", 0)
    if node.is_resident or _placement.runs_on_gpu() or numpy_acts_on_errors():
        return None
    if node.order != tuple(range(len(shape)))[::-1] or (type(keepdims), type(ddof)) != (bool, int):
        return None
    try:
        axes = _arguments.axes_of(name, axis, len(shape), many=reducer.form != Form.INDEX)
    except (TypeError, ValueError):
        return None  # NumPy words the error

    first, end = min(axes, default=0), max(axes, default=0) + 1
    groups, length, width = map(math.prod, (shape[:first], shape[first:end], shape[end:]))
    program = program_for(reducer, node.dtype, length >= 2**31)
    if program is None or length == 1 or length != math.prod(shape[i] for i in axes):
        return None
    kept = _arguments.reduced_shape(shape, axes, keepdims)

    def reduce(plan: Plan) -> Any:
        return interpreter_of(plan).reduce(program, groups, length, width, ddof).reshape(kept)[()]

    return reduce
