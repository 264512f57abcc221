"""Puts a function that is written in Python behind the dispatcher."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from trueno_cy._dispatch import registry
from trueno_cy._dispatch.dispatcher import Operation
from trueno_cy._dispatch.fallback import WithFallback

F = TypeVar("F", bound=Callable[..., Any])


class PythonOperation(WithFallback, Operation):
    """Runs `function`, or `numpy_func` if that raises `Unsupported`."""

    def __init__(self, function: Callable[..., Any], numpy_func: Callable[..., Any] | None) -> None:
        functools.update_wrapper(self, function)
        self._attempt, self._numpy_func = function, numpy_func


def operation(
    numpy_func: Callable[..., Any] | None = None,
    kind: type[PythonOperation] = PythonOperation,
    **fields: Any,
) -> Callable[[F], F]:
    """Make a public operation, and its `Record` of these fields.

    `kind` may be a subclass that has a fast path. Its compiled base must come first.
    """

    def decorate(function: F) -> F:
        registry.enter(public := kind(function, numpy_func), numpy_func, **fields)
        return cast(F, public)

    return decorate
