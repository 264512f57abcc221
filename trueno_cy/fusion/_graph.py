"""Pending elementwise work, as a graph whose leaves are real arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from trueno_cy import _promotion
from trueno_cy._arguments import Shape, common_shape, is_numeric
from trueno_cy._core.executor import Loop
from trueno_cy._core.interpreter import converts
from trueno_cy._core.layout import memory_order
from trueno_cy._ops import OPS, Op
from trueno_cy._placement import Resident
from trueno_cy._view import View, compact_strides

DType = np.dtype[Any]


class Node:
    """An array: `value` if it exists, else `loop` of `operands`, or with no loop their cast."""

    __slots__ = ("dtype", "is_resident", "loop", "operands", "runs", "shape", "strides", "value")

    def __init__(
        self, shape: Shape, dtype: DType, loop: Loop | None = None, operands: Sequence[Node] = ()
    ) -> None:
        self.shape, self.dtype, self.loop, self.operands = shape, dtype, loop, operands
        self.value: Any = None
        self.strides: Shape | None = None  # None if its axes lie in C's order
        self.is_resident = False
        self.runs = 0  # for reductions, which do not keep it
        for operand in operands:
            self.is_resident |= operand.is_resident
            if operand.strides is not None and self.strides is None:
                self.strides = _strides_of_result(shape, operands)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def view(self) -> View:
        """Its layout, with no place."""
        return View(0, self.shape, self.strides or compact_strides(self.shape, 1), self.dtype)

    @property
    def order(self) -> Shape:
        """The axes, the fastest first, as NumPy would lay this array out."""
        if self.strides is None:
            return tuple(range(len(self.shape)))[::-1]
        return self.view.order


def _strides_of_result(shape: Shape, operands: Sequence[Node]) -> Shape:
    order = memory_order(shape, [operand.view.broadcast_to(shape).strides for operand in operands])
    return compact_strides(shape, 1, order)


def leaf(array: Any) -> Node:
    node = Node(array.shape, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    node.value, node.is_resident = array, isinstance(array, Resident)
    if len(node.shape) > 1 and not array.flags.c_contiguous:
        node.strides = array.strides
    return node


def _is_constant(node: Node) -> bool:
    return node.shape == () and not node.is_resident


def cast(node: Node, dtype: DType) -> Node | None:
    """Return a new array of `dtype`, or None if only NumPy can make it."""
    if not (is_numeric(dtype) and dtype.isnative and converts(node.dtype, dtype)):
        return None
    return Node(node.shape, dtype, None, (node,))


def filled_like(node: Node, element: Any) -> Node | None:
    """Return a C-ordered host array with one value throughout, if `node` is such an array."""
    if node.strides is not None or node.is_resident or not node.shape:
        return None
    if (filled := cast(leaf(np.broadcast_to(element, node.shape)), element.dtype)) is not None:
        filled.strides = None
    return filled


def _as_dtype(operand: Any, dtype: DType) -> Node | None:
    if type(operand) is Node and not _is_constant(operand):
        return operand if operand.dtype == dtype else cast(operand, dtype)
    number = operand.value if type(operand) is Node else operand
    try:
        if dtype.char == "f" and abs(number) > 3e38:
            with np.errstate(over="ignore"):
                return leaf(np.array(number, dtype))
        return leaf(np.array(number, dtype))
    except OverflowError:
        return None


def _loop_for(op: Op, operands: Sequence[Any]) -> Loop | None:
    kinds: Any = tuple([getattr(x, "dtype", type(x)) for x in operands])
    try:
        loop = _promotion.resolve(op, kinds)
    except TypeError:
        return None
    last = operands[-1]
    if loop is None or loop.result != loop.dtypes[-1]:
        return None
    if _promotion.needs_exponent_check(op, loop.result):
        return loop if type(last) is int and last >= 0 else None
    return loop.uniform if loop.uniform and getattr(last, "shape", ()) == () else loop


def _cheaper(loop: Loop, op: Op, operands: Sequence[Any]) -> tuple[Loop, Sequence[Any]]:
    """Return the same bits for less work, where a small Python number allows it."""
    first, last = operands[0], operands[-1]
    if type(last) in (int, float) and loop.result.kind == "f":
        if op.name == "power" and last == 2:
            return _promotion.loop_of(OPS["square"], loop.result.name), [first]
        if op.name == "divide" and 2**-50 < abs(last) < 2**50 and abs(math.frexp(last)[0]) == 0.5:
            return _promotion.loop_of(OPS["multiply"], loop.result.name), [first, 1 / last]
    return loop, operands


def apply(op: Op, operands: Sequence[Any]) -> Node | None:
    """Return `op` of nodes and Python numbers, or None if a pass cannot compute it."""
    shape: Shape = ()
    places = set()
    for operand in operands:
        if type(operand) is Node and not _is_constant(operand):
            places.add(operand.is_resident)
            try:
                same = not shape or operand.shape == shape
                shape = operand.shape if same else common_shape(shape, operand.shape)
            except ValueError:
                return None
    if len(places) != 1 or (loop := _loop_for(op, operands)) is None:
        return None
    loop, operands = _cheaper(loop, op, operands)
    converted: list[Any] = list(map(_as_dtype, operands, loop.dtypes))
    return None if None in converted else Node(shape, loop.result, loop, converted)


def in_order(targets: Iterable[Node], is_inside: Callable[[Node], bool]) -> list[Node]:
    """Return the targets and what they need, operands first, stopping at nodes not inside."""
    listed: dict[Node, None] = {}
    stack = [(target, False) for target in targets][::-1]
    while stack:
        node, is_ready = stack.pop()
        if is_ready or not is_inside(node):
            listed[node] = None
        elif node not in listed:
            stack.append((node, True))
            stack += [(operand, False) for operand in node.operands[::-1]]
    return list(listed)


def pending_part(node: Node) -> list[Node]:
    """Return what must be computed for `node`, operands first."""
    return [x for x in in_order([node], lambda x: x.value is None) if x.value is None]


def _broadcast(array: Any, shape: Shape) -> Any:
    if array.shape == shape:
        return array
    if isinstance(array, np.ndarray):
        return np.broadcast_to(array, shape)
    return array._broadcast_to(shape)


def viewed(node: Node, take: Callable[[Any], Any], layout: View) -> Node:
    """Return a view of pending work, as the same work on views of its leaves."""
    twins: dict[Node, Node] = {}
    for part in in_order([node], lambda x: x.value is None):
        if part.value is None:
            twins[part] = Node(
                layout.shape, part.dtype, part.loop, [twins[x] for x in part.operands]
            )
        else:
            twins[part] = (
                part if part.shape == () else leaf(take(_broadcast(part.value, node.shape)))
            )
    twins[node].strides = compact_strides(layout.shape, 1, layout.order)
    return twins[node]
