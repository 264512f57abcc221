"""The tracer of calls that have Dask, pandas or xarray arguments.

The function gets proxies of them. Elementwise work on arrays that line up waits, and becomes one
formula. All else is done by the array's own library, so slices, labels and reductions keep their
meaning.
"""

import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy import _labels
from trueno_cy._core.listeners import unobserved
from trueno_cy._core.mirror import numpy_acts_on_errors
from trueno_cy._neighbours import library_of
from trueno_cy.fusion import _nesting, _samples
from trueno_cy.fusion._breaks import is_placeholder
from trueno_cy.fusion._formula import Formula, Step
from trueno_cy.fusion._proxy import Proxy, is_proxy
from trueno_cy.fusion._tracer import Tracer

_LIBRARIES = frozenset({"dask", "pandas", "xarray"})
_MOST_STEPS = 128  # that wait at once, so that a long loop makes formulas of bounded depth


def _is_called_by_a_library() -> bool:
    """Libraries keep and unwrap what they get from an argument, so they get the real things."""
    frame: Any = sys._getframe()
    while (package := frame.f_globals.get("__name__", "").partition(".")[0]) == "trueno_cy":
        if (frame := frame.f_back) is None:
            return False
    return package in _LIBRARIES or package == "numpy"


def _is_number(value: Any) -> bool:
    return not is_proxy(value) and (value is None or np.isscalar(value))


def _common_frame(operands: Sequence[Any]) -> Any:
    """Return an array that all operands line up with, or None."""
    arrays = [x for x in operands if not _is_number(x)]
    if arrays and all(is_proxy(x) and x._frame is arrays[0]._frame for x in arrays):
        return None if _labels.is_dataset(arrays[0]._frame) else arrays[0]._frame
    frames = [x._frame if is_proxy(x) else x for x in arrays]
    libraries = {library_of(frame) for frame in frames}
    if libraries - {None} == {"dask"}:
        # Dask takes its own copy of an ndarray, and broadcasts as NumPy does.
        lazy = [frame for frame in frames if library_of(frame)]
        usable = (library_of(x) or type(x) in (np.ndarray, np.memmap) for x in frames)
        return lazy[0] if all(usable) else None
    # An array that is no proxy could change unseen.
    if len(libraries) != 1 or None in libraries or not all(map(is_proxy, arrays)):
        return None
    if any(map(_labels.is_dataset, frames)):
        return None
    widest = max(frames, key=lambda frame: frame.ndim)
    lined_up = (x is widest or not x.ndim or _labels.have_same_labels(widest, x) for x in frames)
    return widest if all(lined_up) else None


class NeighbourTracer(Tracer):
    _waiting: Sequence[weakref.ref[Proxy]] = ()
    _has_proxies = False
    _has_leaked = False  # writable memory of a labelled array, so that no more work may wait

    def note_formula(self, formula: Formula, leaves: list[Any]) -> None:
        """For `explain`."""

    def _proxy(self, value: Any) -> Proxy:
        self._has_proxies = True
        return Proxy(self, Step(value), value if library_of(value) else None)

    def _admit_one(self, value: Any) -> Any:
        return self._proxy(value) if library_of(value) in _LIBRARIES else value

    def admit_other(self, value: Any) -> Any:
        return super().admit_other(_nesting.in_tuples(self._admit_one, value))

    def release(self, result: Any) -> Any:
        def real(value: Any) -> Any:
            return self.compute(value) if is_proxy(value) and value._tracer is self else value

        if self._has_proxies:
            result = _nesting.in_place(real, result, set())
        return super().release(result)

    def flush(self, reason: str | None) -> None:
        super().flush(reason)
        if self._waiting:
            waiting, self._waiting = self._waiting, ()
            for reference in waiting:
                if (proxy := reference()) is not None:
                    self.compute(proxy)

    def compute(self, proxy: Proxy) -> Any:
        """Return the array of a proxy, with its labels."""
        with self.lock:
            step = proxy._step
            if step.value is None:
                leaves: list[Any] = []
                formula = Formula(getattr(self.function, "__name__", "function"), step, leaves)
                self.note_formula(formula, leaves)
                step.value = _samples.named_as(proxy._sample, formula.run(leaves))
                step.operands = ()
                if not proxy._is_bare:
                    proxy._become(step, step.value)
            return step.value

    def real(self, value: Any) -> Any:
        """Return an argument as the undecorated function would have it."""
        if is_placeholder(value):
            return value._tracer.surrender(value, "an operation with another library's array")
        if type(value) is dict:
            return {key: self.real(item) for key, item in value.items()}
        if not is_proxy(value):
            return value
        array = value._tracer.compute(value)
        if value._is_bare:
            value._become(Step(array := np.array(array)), None)
        return array

    def adopt(self, result: Any, *, is_helper: bool = False) -> Any:
        """Return what a library gave, as the function gets it. A helper is the like of `loc`."""
        if not self.is_open or _is_called_by_a_library():
            return result

        def adopted(value: Any) -> Any:
            if type(value) is not np.ndarray:
                return self._proxy(value) if is_helper else self._admit_one(value)
            self.expose(value)
            return self.hold(value)

        return _nesting.in_tuples(adopted, result)

    def note_leak(self, name: str) -> None:
        if self.is_open and not _is_called_by_a_library():
            self.flush(f"{name}, through which an array could change unseen")
            self._has_leaked = True

    def forward(
        self,
        reason: str | None,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        keywords: dict[str, Any],
    ) -> Any:
        """Call `function` on the real objects. With no `reason`, it only reads them."""
        if reason and self.is_open:
            self.flush(reason)
        given = _nesting.in_copies(self.real, tuple(arguments))
        return function(
            *given, **{k: _nesting.in_copies(self.real, x) for k, x in keywords.items()}
        )

    def defer(self, ours: Any, original: Any, operands: Sequence[Any]) -> Proxy | None:
        """Return a proxy for `ours` of the operands, if it can wait and is what `original` is."""
        if not self.is_open or numpy_acts_on_errors() or _is_called_by_a_library():
            return None
        operands = [self.real(x) if is_placeholder(x) else x for x in operands]
        if any(is_proxy(x) and x._tracer is not self for x in operands):
            return None
        library = library_of(frame := _common_frame(operands))
        if library is None or (library != "dask" and self._has_leaked):
            return None
        if (sample := _samples.of_step(ours, original, operands, library)) is None:
            return None

        if len(self._waiting) >= _MOST_STEPS:
            self.flush(f"more than {_MOST_STEPS} operations")
        steps = tuple([x._step if is_proxy(x) else _step_of(x) for x in operands])
        proxy = Proxy(self, Step(None, ours, steps), frame, sample)
        self._waiting = [*self._waiting, weakref.ref(proxy)]
        # The compiled half flushes, on return and before a write, only if this holds something.
        self.pending = self.pending or [weakref.ref(self.placeholder(None))]
        return proxy

    def at_once(self, ours: Any, original: Any, operands: Sequence[Any]) -> Any:
        """Run an elementwise operation that cannot wait, as one that aligns labels."""
        given = [self.real(x) for x in operands]
        if not all(x is None or _labels.holds_numbers(x) for x in given):
            return self.adopt(original(*given))
        self.note_break("operands that do not line up, or that could change unseen")
        result = ours(*given)
        if library_of(result) == "xarray":
            result = _samples.named_as(unobserved(_samples.of_original, original, given), result)
        return self.adopt(result)


def _step_of(value: Any) -> Any:
    """Return a number as it is, and an array as a leaf that later writes do not reach."""
    if _is_number(value):
        return value
    from trueno_cy._dask._tasks import as_lazy, is_lazy

    return Step(value.copy() if is_lazy(value) else as_lazy(value))
