"""The half of the tracer that fuses: it turns operations on placeholders into pending work."""

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy import _arguments
from trueno_cy._core import tracing
from trueno_cy._core.mirror import numpy_acts_on_errors
from trueno_cy._core.tracing import Placeholder
from trueno_cy._parametrised import clip, where
from trueno_cy._view import View
from trueno_cy.fusion import _functions, _graph, _passes, _reducing
from trueno_cy.fusion._breaks import Breaker, is_array, is_placeholder
from trueno_cy.fusion._graph import Node

_MOST_OPERATIONS = 256  # in one pass, so that a long loop needs bounded memory
_MOST_VIEWED = 24  # operations that are done again for a view, rather than stored
_MOST_RUNS = 2  # for reductions, before the work is stored
_COPIED_BYTES = 1 << 18  # of an array that could change unseen


class _Unfusable(Exception):
    """Its text is the reason."""


def _is_pending(value: Any) -> bool:
    return is_placeholder(value) and value._value is None


def _is_masked_fill(key: Any, value: Any, target: Any) -> bool:
    is_mask = (is_array(key) or is_placeholder(key)) and key.dtype == bool
    is_real = target.dtype in (np.float32, np.float64) and type(value) in (int, float)
    return is_mask and is_real and key.shape == target.shape != () and not numpy_acts_on_errors()


def _fill_where(mask: Any, value: float, array: Any) -> None:
    if type(array) is type(mask) is np.ndarray and array.flags.forc and array.flags.writeable:
        where(mask, value, array, array)
    else:
        array[mask] = value


class Tracer(Breaker):
    def _operand(self, value: Any, exposed: list[Any]) -> Any:
        """Return a node or a Python number. Arrays that must be used at once join `exposed`."""
        if type(value) in (int, float):
            return value
        if is_placeholder(value) and value._tracer is self:
            if value._value is None:
                return value._node
            value = value._value
        elif is_placeholder(value):
            self.expose(value := value._tracer.surrender(value, "another fused call"))
        else:
            self.expose(value)
        if isinstance(value, np.generic | bool):
            value = np.asarray(value)
        elif not is_array(value):
            raise _Unfusable(f"an operand of type {type(value).__name__}")
        if not _arguments.is_numeric(value.dtype):
            raise _Unfusable(f"no kernel for {value.dtype}")
        if value.shape and self.is_exposed(value):
            if value.nbytes <= _COPIED_BYTES:
                return _graph.leaf(value.astype(value.dtype))
            exposed.append(value)
        return _graph.leaf(value)

    def _pend(self, node: Node, view_of: Any = None) -> Placeholder:
        held = self.placeholder(None)
        held._node, held._view_of = node, view_of
        self.pending = self.pending or []
        self.pending.append(weakref.ref(held))
        return held

    def _fuse(
        self, make: Callable[[list[Any]], Node | None], operands: Sequence[Any], into: Any = None
    ) -> Any:
        """Return a placeholder for the node that `make` builds, which may be `into`."""
        if numpy_acts_on_errors():
            raise _Unfusable("np.errstate asks for errors")
        if not self.is_open:
            raise _Unfusable("")
        with self.lock:
            if self.operations >= _MOST_OPERATIONS:
                self.flush(f"more than {_MOST_OPERATIONS} operations")
            exposed: list[Any] = []
            nodes = [self._operand(operand, exposed) for operand in operands]
            node = make(nodes)
            waits = any(map(_is_pending, operands))
            if node is None:
                on_arrays = any(getattr(x, "shape", ()) for x in nodes)
                raise _Unfusable("no fused kernel for these operands" if on_arrays else "")
            if node.size == 0 or (node.size <= self.small and not waits and not node.is_resident):
                raise _Unfusable("")
            self.operations += 1
            if into is None:
                into = self._pend(node)
            else:
                into._node = node
            if exposed:
                self.flush("a large array that could change unseen (pass it as an argument)")
            return into

    def _otherwise(
        self,
        unfusable: _Unfusable,
        function: Any,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        """Run an operation that only reads its arguments."""
        waits = any(map(_is_pending, (*arguments, *keywords.values())))
        reason = str(unfusable) or ("an empty result" if waits else None)
        return self.run_whole(reason, function, arguments, keywords)

    def _elementwise(self, function: Any, inputs: Sequence[Any]) -> Any:
        if function is np.positive and inputs[0].dtype.kind in "iuf":
            return self._fuse(
                lambda x: _graph.cast(x[0], x[0].dtype) if x[0].shape else None, inputs
            )
        ours = tracing.functions.get(function)
        if ours is None or len(inputs) != ours.nin:
            raise _Unfusable(f"{function.__name__} is not elementwise, or has no kernel")
        return self._fuse(lambda nodes: _graph.apply(ours._op, nodes), inputs)

    def operate(self, ufunc: np.ufunc, inputs: tuple[Any, ...]) -> Any:
        """Apply the operator that `ufunc` stands for."""
        try:
            return self._elementwise(ufunc, inputs)
        except _Unfusable as unfusable:
            return self._otherwise(unfusable, _functions.operator_of(ufunc), inputs, {})

    def update(self, ufunc: np.ufunc, target: Placeholder, other: Any) -> Any:
        """Apply an operator in place."""
        if isinstance(target._value, np.generic):
            return self.operate(ufunc, (target, other))
        if self._rewrite(ufunc, (target, other), target):
            return target
        return self.run_whole(
            "a write into an array", _functions.operator_of(ufunc, True), (target, other), {}
        )

    def _rewrite(self, function: Any, inputs: Sequence[Any], target: Any) -> bool:
        """Write into pending work, if it has no views, by changing what it stands for."""
        ours = tracing.functions.get(function)
        if (
            not _is_pending(target)
            or target._tracer is not self
            or ours is None
            or len(inputs) != ours.nin
        ):
            return False
        alive = (reference() for reference in self.pending or ())
        if target._view_of or any(
            x is not None and x._view_of and x._view_of[0] is target for x in alive
        ):
            return False

        def make(nodes: list[Any]) -> Node | None:
            old, new = target._node, _graph.apply(ours._op, nodes)
            if (
                old is None
                or new is None
                or new.shape != old.shape
                or new.is_resident != old.is_resident
            ):
                return None
            if not np.can_cast(new.dtype, old.dtype, "same_kind"):
                return None
            if (new := new if new.dtype == old.dtype else _graph.cast(new, old.dtype)) is not None:
                new.strides = old.strides
            return new

        try:
            self._fuse(make, inputs, target)
        except _Unfusable:
            return False
        return True

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Call a ufunc, a function of NumPy's or one of ours."""
        if function is clip or function is where:  # they pass placeholders on to the table's rows
            return function._run_general(*arguments, **keywords)  # type: ignore[attr-defined]
        function = _functions.identify(function)
        exact = _functions.with_our_kernels(function)
        if name := _functions.REDUCTIONS.get(function):
            return self.reduce(name, exact, arguments, keywords)
        out = keywords.get("out")
        out = out[0] if type(out) is tuple and len(out) == 1 else out
        if keywords.keys() == {"out"} and self._rewrite(function, arguments, out):
            return out
        ours = tracing.functions.get(function)
        if keywords or len(arguments) != getattr(ours, "nin", 1 if function is np.positive else -1):
            name = getattr(function, "__name__", "a function")
            reason = "a write into an array" if out is not None else f"a call of {name}"
            return self.run_whole(reason, exact, arguments, keywords)
        try:
            return self._elementwise(function, arguments)
        except _Unfusable as unfusable:
            return self._otherwise(unfusable, exact, arguments, {})

    def convert(self, held: Placeholder, dtype: np.dtype[Any], real: Callable[[Any], Any]) -> Any:
        """Return a new array of `dtype`, as `real` would."""
        try:
            return self._fuse(lambda x: _graph.cast(x[0], dtype) if x[0].shape else None, (held,))
        except _Unfusable as unfusable:
            return self._otherwise(unfusable, real, (held,), {})

    def fill(self, like: Placeholder, element: Any) -> Placeholder | None:
        """Return pending work, so that what is added to it joins the same pass."""
        try:
            filled: Placeholder = self._fuse(lambda x: _graph.filled_like(x[0], element), (like,))
        except _Unfusable:
            return None
        return filled

    def assign(self, target: Placeholder, key: Any, value: Any) -> None:
        """Run ``target[key] = value``. A number through a mask is a `where`."""
        arguments: Any = (key, value, target)
        if not _is_masked_fill(*arguments):
            self.run_whole("a write into an array", operator.setitem, (target, key, value), {})
        elif not self._rewrite(np.where, arguments, target):
            self.run_whole("a write into an array", _fill_where, arguments, {})

    def view(
        self, held: Placeholder, take: Callable[[Any], Any], lay_out: Callable[[View], View]
    ) -> Any:
        """Return the view that `take` gives of an array, and `lay_out` describes."""
        with self.lock:
            if held._value is not None:
                return self.run_whole(None, take, (held,), {})
            try:
                layout = lay_out(held._node.view)
            except (IndexError, TypeError, ValueError):
                layout = None  # NumPy words the error
            work = len(_graph.pending_part(held._node))
            if layout is None or not layout.shape or not layout.size or work > _MOST_VIEWED:
                return self.run_whole("an element or a view of pending work", take, (held,), {})
            self.operations += work
            return self._pend(_graph.viewed(held._node, take, layout), (held, take))

    def index(self, held: Placeholder, key: Any) -> Any:
        entries = key if type(key) is tuple else (key,)
        if all(isinstance(x, int | np.integer | slice) or x is None or x is ... for x in entries):
            return self.view(held, operator.itemgetter(key), lambda view: view.indexed(key))
        return self.run_whole("fancy indexing", operator.getitem, (held, key), {})

    def reduce(
        self, name: str, exact: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """Reduce at once, computing pending work a piece at a time."""
        held = arguments[0] if arguments else None
        allowed = {"axis", "keepdims", *["ddof"] * (name.endswith(("var", "std")))}
        plain = (
            is_placeholder(held)
            and len(arguments) + ("axis" in keywords) <= 2
            and keywords.keys() <= allowed
        )
        if not plain or held._tracer is not self:  # type: ignore[union-attr]
            return self.run_whole(f"{name} with these arguments", exact, arguments, keywords)
        with self.lock:
            if not _is_pending(held):
                return self.run_whole(None, exact, arguments, keywords)
            node = held._node  # type: ignore[union-attr]
            axis = arguments[1] if len(arguments) > 1 else keywords.get("axis")
            reduction = _reducing.reduction_of(name, node, axis, keywords)
            work = _graph.pending_part(node)
            # There is no work if an earlier pass stored the array, to broadcast it.
            if reduction is None or not work or max(part.runs for part in work) >= _MOST_RUNS:
                return self.run_whole(
                    f"{name} needs its argument stored", exact, arguments, keywords
                )
            for part in work:
                part.runs += 1
            return self.hold(self.run_pass(_passes.plan_of([node], self.run_pass), reduction, name))
