"""Puts a function that is written in Python behind the door."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from trueno_cy._dispatch.dispatcher import Operation
from trueno_cy._dispatch.fallback import Fallible

F = TypeVar("F", bound=Callable[..., Any])


class PythonOperation(Fallible, Operation):
    """Runs `function`, or NumPy's `twin` if that raises `NoKernel`."""

    def __init__(self, function: Callable[..., Any], twin: Callable[..., Any] | None) -> None:
        functools.update_wrapper(self, function)
        self._attempt, self._twin = function, twin


def operation(
    twin: Callable[..., Any] | None = None, kind: type[PythonOperation] = PythonOperation
) -> Callable[[F], F]:
    """`kind` may be a subclass that has a plain path. Its compiled base must come first."""

    def decorate(function: F) -> F:
        return cast(F, kind(function, twin))

    return decorate
