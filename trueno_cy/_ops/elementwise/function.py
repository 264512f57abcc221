"""The class of the public elementwise functions, which behave like NumPy's ufuncs."""

import functools
import inspect
from typing import Any

import numpy as np

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import fallback, registry
from trueno_cy._dispatch.fork import lazy
from trueno_cy._ops.elementwise import docstrings, promotion
from trueno_cy._ops.elementwise.call import KEYWORD_DEFAULTS, UfuncCall, finish, run_loop
from trueno_cy._ops.elementwise.cpu import ElementwiseOperation
from trueno_cy._ops.elementwise.executor import Loop
from trueno_cy._ops.elementwise.outer import Outer
from trueno_cy._ops.elementwise.table import OPS, Op

_METHODS_OF_UFUNC = frozenset({"reduce", "accumulate", "reduceat", "at"})
_ATTRIBUTES_OF_UFUNC = frozenset({"types", "ntypes", "resolve_dtypes"})
_method_of = lazy("trueno_cy._ops.ufunc_methods", "method_of")  # which is built on these functions


def fields_of(op: Op) -> dict[str, Any]:
    """Return what a row says of its function's record."""
    of_row = {"aliases": op.aliases, "dtypes": op.dtypes, "inputs": op.arity, "flops": op.flops}
    return of_row | {
        "gpu": run_loop,
        "dask": "elementwise.ufunc",
        "fuses": "elementwise",
        "row": op,
        "operator": op.operator,
        "numpy_masks": True,
    }


class Function(fallback.WithFallback, ElementwiseOperation):
    """An elementwise function, made from a row of the operation table."""

    nout = 1
    signature = None

    def __init__(self, op: Op, module: str) -> None:
        super().__init__(op.arity, op.has_exponent)
        self._op, self._numpy_func = op, promotion.numpy_func_of(op)
        self.nin, self.nargs = op.arity, op.arity + 1
        self.identity = self._numpy_func and self._numpy_func.identity
        self.__name__ = op.public_name
        self.__qualname__ = f"_{op.name}" if op.home == "private" else op.name
        self.__module__ = module
        self.__doc__ = docstrings.of_function(op)
        self._record = registry.Record(self.__name__, self, self._numpy_func, **fields_of(op))

    def __getattr__(self, name: str) -> Any:
        if name == "__signature__":
            return _signature(self._op)
        numpy_func = vars(self).get("_numpy_func")
        if numpy_func and name in _ATTRIBUTES_OF_UFUNC:
            return getattr(numpy_func, name)
        if numpy_func and name in _METHODS_OF_UFUNC:
            theirs = getattr(numpy_func, name)
            method = _method_of(numpy_func, name)
            method = method or functools.partial(self._fall_back, f"the {name} method", theirs)
            return vars(self).setdefault(name, method)
        if name == "outer":
            method = Outer(self, self._outer) if self.nin == 2 else self._outer
            return vars(self).setdefault(name, method)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        """Apply the function to every pair of an element of `a` and one of `b`."""
        if self.nin != 2:
            raise ValueError(f"{self.__name__}: outer is only supported for binary functions")
        if self._numpy_func and (
            array_types.ufunc_overriders((a, b)) or array_types.wrapper_of((a, b))
        ):
            return self._fall_back("outer of a subclass", self._numpy_func.outer, a, b, **keywords)
        if not devices.is_on_device(self.__name__, {"a": a, "b": b}):
            a, b = np.asanyarray(a), np.asanyarray(b)
        return self(a[(..., *[np.newaxis] * np.ndim(b))] if np.ndim(a) else a, b, **keywords)

    def _resolve(self, kinds: promotion.Kinds) -> Loop | None:
        return promotion.resolve(self._op, kinds)

    def _parse(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Take `out` from the keywords or the last position, and refuse what is left over."""
        name = self.__name__
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{name}() takes from {self.nin} to {self.nargs} positional arguments "
                f"({', '.join(self._op.arguments.split())}, out) but {len(args)} were given"
            )
        if len(args) > self.nin and "out" in keywords:
            raise TypeError(f"{name}() got out both by position and by keyword")
        out = args[-1] if len(args) > self.nin else keywords.pop("out", None)
        for keyword in keywords.keys() - KEYWORD_DEFAULTS.keys():
            raise TypeError(f"{name}() got an unexpected keyword argument {keyword!r}")
        if type(keywords.get("subok", True)) is not bool:
            raise TypeError(f"{name}: subok must be True or False")
        entries = out if type(out) is tuple else args[self.nin :]
        if any(entry is ... for entry in entries):
            raise TypeError(f"{name}: ... is only allowed as the keyword argument out=...")
        if type(out) is not tuple or len(args) > self.nin:
            return out
        if len(out) != 1:
            raise ValueError(f"{name}: the out tuple must have exactly one entry, got {len(out)}")
        return out[0]

    def _attempt(self, /, *args: Any, **keywords: Any) -> Any:
        inputs, out = args[: self.nin], self._parse(args, keywords)
        wants_array = out is ...
        out = None if wants_array else out
        named = dict(zip(self._op.arguments.split(), inputs, strict=True))
        devices.is_on_device(self.__name__, named | {"out": out, "where": keywords.get("where")})
        if overriders := array_types.ufunc_overriders((*inputs, out, keywords.get("where"))):
            if self._numpy_func is None or all(map(array_types.applies_any_function, overriders)):
                forwarded = keywords if out is None else keywords | {"out": (out,)}
                return array_types.offer(self, overriders, inputs, forwarded)
            raise fallback.Unsupported(f"an argument of type {type(overriders[0]).__name__}")

        result = UfuncCall(self._op, inputs, out, keywords).run()
        # Masked arrays look the NumPy function up, to mask what is outside its domain.
        context = (self._numpy_func or self, inputs if out is None else (*inputs, out), 0)
        if out is not None:
            return finish(out, array_types.wrapper_of((out,)), context, False)
        wrap = array_types.wrapper_of(inputs) if keywords.get("subok", True) else None
        return finish(result, wrap, context, result.ndim == 0 and not wants_array)


def _signature(op: Op) -> inspect.Signature:
    parameter = inspect.Parameter
    return inspect.Signature(
        [parameter(name, parameter.POSITIONAL_ONLY) for name in op.arguments.split()]
        + [parameter("out", parameter.POSITIONAL_OR_KEYWORD, default=None)]
        + [parameter(k, parameter.KEYWORD_ONLY, default=v) for k, v in KEYWORD_DEFAULTS.items()]
    )


def functions_of(home: str, module: str) -> dict[str, Function]:
    """Return the functions of the rows with this home, under their names and aliases."""
    made = {op: Function(op, module) for op in OPS.values() if op.home == home}
    for op, function in made.items():
        registry.enter(function, function._numpy_func, **fields_of(op))
    return {name: function for op, function in made.items() for name in (op.name, *op.aliases)}
