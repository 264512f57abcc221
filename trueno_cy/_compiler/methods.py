"""Models of the methods of ufuncs, which the machine inlines as it does those of `models.py`."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

function: Any = None  # each copy of a model has its own


def reduce(array: Any, axis: Any = 0, *, keepdims: Any = False) -> Any:
    return function(array, axis, keepdims=keepdims)


def outer(a: Any, b: Any, /) -> Any:
    return function(a[(slice(None),) * a.ndim + (None,) * b.ndim], b)


def calling(model: Any, callee: Callable[..., Any]) -> FunctionType:
    """Return a copy of a model whose `function` is `callee`. The machine inlines no closure."""
    copy = FunctionType(model.__code__, globals() | {"function": callee}, None, model.__defaults__)
    copy.__kwdefaults__ = model.__kwdefaults__
    return copy
