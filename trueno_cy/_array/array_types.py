"""NumPy's protocols, by which other libraries' arrays take a call over or wrap its result."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase

# Their `__array_ufunc__` applies whatever function it is given. Other types, such as pint's
# quantities, look NumPy's ufuncs up by identity.
_LIBRARIES_THAT_APPLY_ANY_FUNCTION = frozenset({"pandas", "xarray", "dask"})
_NDARRAY_UFUNC = np.ndarray.__array_ufunc__


def ufunc_overriders(arguments: Sequence[Any]) -> list[Any]:
    """Return one argument of each type with its own `__array_ufunc__`, subclasses first."""
    found: list[Any] = []
    for argument in arguments:
        kind = type(argument)
        overrides = getattr(kind, "__array_ufunc__", _NDARRAY_UFUNC) is not _NDARRAY_UFUNC
        overrides &= not isinstance(argument, DeviceArrayBase)
        if overrides and not any(kind is type(other) for other in found):
            bases = (i for i, other in enumerate(found) if isinstance(argument, type(other)))
            found.insert(next(bases, len(found)), argument)
    return found


def function_overriders(arguments: Sequence[Any]) -> list[Any]:
    """Return the arguments whose type has its own `__array_function__`."""
    default = np.ndarray.__array_function__
    return [x for x in arguments if getattr(type(x), "__array_function__", default) is not default]


def is_masked(argument: Any) -> bool:
    # Importing `numpy.ma` is slow, and without it there are no masked arrays.
    return "numpy.ma" in sys.modules and isinstance(argument, np.ma.MaskedArray)


def hides_elements(argument: Any) -> bool:
    return is_masked(argument) and bool(np.ma.is_masked(argument))


def applies_any_function(argument: Any) -> bool:
    owner = next(kind for kind in type(argument).__mro__ if "__array_ufunc__" in vars(kind))
    return owner.__module__.partition(".")[0] in _LIBRARIES_THAT_APPLY_ANY_FUNCTION


def offer(
    function: Any, overriders: Sequence[Any], inputs: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """Let the arguments' own types compute the call, as NumPy would."""
    methods = [type(argument).__array_ufunc__ for argument in overriders]
    if None not in methods:
        for method, argument in zip(methods, overriders, strict=True):
            result = method(argument, function, "__call__", *inputs, **keywords)
            if result is not NotImplemented:
                return result
    names = " and ".join(type(argument).__name__ for argument in overriders)
    raise TypeError(f"{function.__name__}: the __array_ufunc__ of {names} does not support it")


def wrapper_of(inputs: Sequence[Any]) -> Callable[..., Any] | None:
    """Return the `__array_wrap__` that NumPy would give the result to, if there is one."""
    best, best_priority = None, -np.inf
    for argument in inputs:
        if type(argument) is np.ndarray:
            wrap, priority = None, 0.0
        elif hasattr(argument, "__array_wrap__") and not isinstance(argument, np.generic):
            wrap, priority = argument.__array_wrap__, getattr(argument, "__array_priority__", 0.0)
        else:
            continue
        if priority > best_priority or (priority == best_priority and best is None):
            best, best_priority = wrap, priority
    return best
