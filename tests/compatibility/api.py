"""Describes the documented names, in a form that JSON can hold."""

import enum
import importlib
import inspect

MODULES = ["", ".integer", ".linalg", ".fft", ".nn", ".quant", ".gpu", ".gpu.kernels", ".profiling"]
DROP_IN = {".numpy": "numpy", ".numpy.linalg": "numpy.linalg", ".numpy.fft": "numpy.fft"}
_OPERATORS = ["len", "iter", "getitem", "setitem", "array", "enter", "call", "add", "matmul"]


def _default(value):
    if isinstance(value, enum.Enum | str | int | float | tuple | None):
        return repr(value)
    return getattr(value, "__name__", "...")  # a dtype, or a marker for "not given"


def parameters(function):
    """Return ``[name, kind]`` or ``[name, kind, default]`` for each, or None if Python cannot."""
    try:
        listed = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    return [
        [p.name, p.kind.name.lower(), *([] if p.default is p.empty else [_default(p.default)])]
        for p in listed
    ]


def _is_ours(value):
    return value.__module__.startswith("trueno_cy")


def describe(value):
    if isinstance(value, enum.Enum):
        return {"value": value.value}
    if isinstance(value, type) and issubclass(value, Exception):
        return {"bases": sorted(base.__name__ for base in value.__mro__[1:])}
    if isinstance(value, enum.EnumType) or not callable(value):
        return {}
    return {"parameters": parameters(value)}


def _members(kind):
    own = {name for base in kind.__mro__ if _is_ours(base) for name in vars(base)}
    own |= set(getattr(kind, "__members__", ()))
    return [name for name in own if name[0] != "_" or name.strip("_") in _OPERATORS]


def swapped():
    """Yield the name and value of each function in which the drop-in differs from NumPy."""
    for ours, theirs in DROP_IN.items():
        module, original = map(importlib.import_module, ("trueno_cy" + ours, theirs))
        for name in original.__all__:
            value = getattr(module, name)
            if callable(value) and value is not getattr(original, name):
                yield f"{ours[1:]}.{name}", value


def documented():
    """Yield every public name below ``trueno_cy``, with its value."""
    for suffix in MODULES:
        module = importlib.import_module("trueno_cy" + suffix)
        for name in module.__all__:
            path, value = f"{suffix}.{name}".lstrip("."), getattr(module, name)
            yield path, value
            if isinstance(value, type):
                yield from ((f"{path}.{each}", getattr(value, each)) for each in _members(value))
