"""The class of the public elementwise functions, which behave like NumPy's ufuncs."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy import _arguments, _dispatch, _docstrings, _promotion
from trueno_cy._core.elementwise import ElementwiseOperation
from trueno_cy._core.executor import Loop
from trueno_cy._ops import OPS, Op
from trueno_cy._ufunc_call import KEYWORD_DEFAULTS, NoKernel, UfuncCall, finish

_METHODS_OF_TWIN = frozenset(
    {"reduce", "accumulate", "reduceat", "at"}  # these run as fallbacks
)
_ATTRIBUTES_OF_TWIN = frozenset({"types", "ntypes", "resolve_dtypes"})


class Function(ElementwiseOperation):
    """An elementwise function, made from a row of the operation table."""

    nout = 1
    signature = None

    def __init__(self, op: Op, module: str) -> None:
        super().__init__(op.arity)
        self._op, self._twin = op, _promotion.twin_of(op)
        self.nin, self.nargs = op.arity, op.arity + 1
        self.identity = self._twin and self._twin.identity
        self.__name__ = op.public_name
        self.__qualname__ = f"_{op.name}" if op.home == "private" else op.name
        self.__module__ = module
        self.__doc__ = _docstrings.of_function(op)

    def __repr__(self) -> str:
        return f"<trueno_cy function {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__qualname__

    def __getattr__(self, name: str) -> Any:
        if name == "__signature__":
            return _signature(self._op)
        twin = vars(self).get("_twin")
        if twin and name in _ATTRIBUTES_OF_TWIN:
            return getattr(twin, name)
        if twin and name in _METHODS_OF_TWIN:
            method = getattr(twin, name)
            return lambda *args, **kwargs: self._fall_back(f"the {name} method", method, args, kwargs)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        """Apply the function to every pair of an element of `a` and one of `b`."""
        if self.nin != 2:
            raise ValueError(f"{self.__name__}: outer is only supported for binary functions")
        if self._twin and (_dispatch.ufunc_overriders((a, b)) or _dispatch.wrapper_of((a, b))):
            return self._fall_back("outer of a subclass", self._twin.outer, (a, b), keywords)
        a, b = np.asanyarray(a), np.asanyarray(b)
        return self(a[(..., *[np.newaxis] * b.ndim)], b, **keywords)

    def _resolve(self, kinds: _promotion.Kinds) -> Loop | None:
        return _promotion.resolve(self._op, kinds)

    def _fall_back(self, reason: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        with np.errstate(all="ignore"):
            return _dispatch.fall_back(self.__name__, reason, function, *args, **kwargs)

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
        if type(out) is not tuple or len(args) > self.nin:
            return out
        if len(out) != 1:
            raise ValueError(f"{name}: the out tuple must have exactly one entry, got {len(out)}")
        return out[0]

    def _run_general(self, *args: Any, **keywords: Any) -> Any:
        inputs, out = args[: self.nin], self._parse(args, keywords)
        wants_array = out is ...
        out = None if wants_array else out
        forwarded = keywords if out is None else keywords | {"out": (out,)}
        if overriders := _dispatch.ufunc_overriders((*inputs, out, keywords.get("where"))):
            if self._twin is None or all(map(_dispatch.applies_any_function, overriders)):
                return _dispatch.offer(self, overriders, inputs, forwarded)
            reason = f"{type(overriders[0]).__name__} has its own __array_ufunc__"
            return self._fall_back(reason, self._twin, inputs, forwarded)

        try:
            result = UfuncCall(self._op, inputs, out, keywords).run()
        except NoKernel as reason:
            forwarded |= {"out": ...} if wants_array else {}
            return self._fall_back(str(reason), self._twin or _where, inputs, forwarded)

        # Masked arrays look the NumPy twin up, to mask what is outside its domain.
        context = (self._twin or self, inputs if out is None else (*inputs, out), 0)
        if out is not None:
            return finish(out, _dispatch.wrapper_of((out,)), context, False)
        wrap = _dispatch.wrapper_of(inputs) if keywords.get("subok", True) else None
        return finish(result, wrap, context, result.ndim == 0 and not wants_array)


def _where(condition: Any, x: Any, y: Any, out: Any = None) -> Any:
    """The fallback of `where`, which has no ufunc to be its twin."""
    result = np.where(condition, x, y)
    if out is None:
        return result
    _arguments.check_cast_to_out("where", result.dtype, out[0].dtype, "same_kind")
    np.copyto(out[0], result)
    return out[0]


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
    return {name: function for op, function in made.items() for name in (op.name, *op.aliases)}
