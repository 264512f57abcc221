"""The gated activation of a feed-forward block, which is a row of the operation table."""

import inspect
from collections.abc import Callable
from typing import Any

from trueno_cy._dispatch import registry
from trueno_cy._ops.elementwise.function import Function, fields_of
from trueno_cy._ops.elementwise.table import OPS


class _Gated(Function):
    """Unlike a ufunc, it takes its inputs by name too: they are easily swapped."""

    def __init__(self) -> None:
        super().__init__(OPS["swiglu"], __name__)
        self.__qualname__ = self.__name__
        registry.enter(self, **fields_of(self._op))

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        if name != "__signature__":
            return found
        named = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [p.replace(kind=max(p.kind, named)) for p in found.parameters.values()]
        return found.replace(parameters=parameters)

    def _attempt(self, /, *args: Any, **keywords: Any) -> Any:
        for name in self._op.arguments.split()[len(args) :]:
            if name not in keywords:
                raise TypeError(f"swiglu() takes gate and up, but {name} is missing")
            args += (keywords.pop(name),)
        return super()._attempt(*args, **keywords)


swiglu: Callable[..., Any] = _Gated()
