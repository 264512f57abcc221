"""Elementwise work on other libraries' arrays, kept until one call can fuse it on their values."""

import functools
from typing import Any

from trueno_cy import _labels
from trueno_cy._core.listeners import unobserved
from trueno_cy._core.tracing import TracedFunction
from trueno_cy._neighbours import library_of
from trueno_cy.fusion._tracer import Tracer


class Step:
    """An array, or how to compute one from other steps and numbers."""

    __slots__ = ("function", "operands", "value")

    def __init__(self, value: Any, function: Any = None, operands: tuple[Any, ...] = ()) -> None:
        self.value, self.function, self.operands = value, function, operands


class _Register(int):
    """The place of an earlier result, as opposed to a number."""


class Formula:
    """The pending work of a step, as a function of ndarrays. It pickles, for Dask's workers."""

    def __init__(self, name: str, result: Step, leaves: list[Any]) -> None:
        """Append the arrays that it takes to `leaves`."""
        self.__name__ = name
        self.steps: list[tuple[Any, tuple[Any, ...]]] = []
        self._add(result, leaves, {})

    def _add(self, step: Any, leaves: list[Any], places: dict[Step, _Register]) -> Any:
        if type(step) is not Step:
            return step
        if step not in places:
            if step.value is None:
                operands = tuple([self._add(x, leaves, places) for x in step.operands])
                self.steps.append((step.function, operands))
                places[step] = _Register(len(self.steps) - 1)
            else:
                leaves.append(step.value)
                places[step] = _Register(-len(leaves))
        return places[step]

    def _replay(self, *arrays: Any) -> Any:
        registers = [None] * len(self.steps) + list(arrays[::-1])
        for i, (function, operands) in enumerate(self.steps):
            registers[i] = function(
                *[registers[x] if type(x) is _Register else x for x in operands]
            )
        return registers[len(self.steps) - 1]

    def __call__(self, *arrays: Any) -> Any:
        if any(library_of(array) == "dask" for array in arrays):
            from trueno_cy._dask._elementwise import apply

            named = {f"operand {i + 1}": array for i, array in enumerate(arrays)}
            return unobserved(apply, self, named)  # which tries the formula on samples
        replay: Any = functools.partial(self._replay)
        replay.__name__ = self.__name__  # for the profiler
        return TracedFunction(replay, Tracer)(*arrays)

    def run(self, leaves: list[Any]) -> Any:
        """Return the result, of the leaves' own type."""
        libraries = {library_of(leaf) for leaf in leaves}
        if "pandas" in libraries:
            return _labels.on_pandas(self, leaves)
        return _labels.on_xarray(self, leaves, "exact") if "xarray" in libraries else self(*leaves)
