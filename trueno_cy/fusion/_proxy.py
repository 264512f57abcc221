"""How a proxy acts as its Dask, pandas or xarray object: operators, functions and attributes."""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy import _parametrised, reductions
from trueno_cy._core import tracing
from trueno_cy._function import Function
from trueno_cy._neighbours import Deputy, library_of
from trueno_cy.fusion import _functions
from trueno_cy.fusion._formula import Step

_REDUCTIONS = frozenset(reductions.__all__)
# These give objects that index or group an array, whose results are traced in turn.
_HELPERS = frozenset(
    ["loc", "iloc", "at", "iat", "blocks", "vindex", "groupby", "rolling", "resample", "expanding",
     "ewm", "coarsen", "weighted"]
)  # fmt: skip
# These methods only read, so they leave the pending work of other proxies alone.
_READING = _REDUCTIONS | _HELPERS | {"astype", "diff", "isel", "median", "reshape", "sel", "shift"}
# These give the memory of an array, in an object that is not traced.
_LEAKING = frozenset({"array", "variable", "variables"})


def is_proxy(value: Any) -> bool:
    return type(value) is Proxy


def _clip(array: Any, low: Any, high: Any) -> Any:
    return array.clip(low, high)


def _elementwise(tracer: Any, ours: Any, whole: Any, original: Any, operands: Sequence[Any]) -> Any:
    """Defer `ours`, or else run `whole` at once. Both stand for `original`."""
    waiting = None if ours is None else tracer.defer(ours, original, operands)
    return tracer.at_once(whole, original, operands) if waiting is None else waiting


def _operator(ufunc: np.ufunc, original: Any, reflected: bool = False) -> Callable[..., Any]:
    ours, mirror = tracing.functions.get(ufunc), _functions.with_our_kernels(ufunc)

    def method(self: "Proxy", *other: Any) -> Any:
        operands = (*other, self) if reflected else (self, *other)
        # The labelled libraries multiply matrices by label.
        whole = mirror if ours or self._library == "dask" else original
        return _elementwise(self._tracer, ours, whole, original, operands)

    return method


def _in_place(ufunc: np.ufunc, name: str) -> Callable[..., Any]:
    plain, write = (getattr(operator, f"__{prefix}{name}__") for prefix in ("", "i"))

    def method(self: "Proxy", other: Any) -> Any:
        tracer, ours = self._tracer, tracing.functions.get(ufunc)
        if not hasattr(self.__class__, f"__i{name}__"):
            return plain(self, other)
        if self._step.value is None and ours is not None:
            # Pending work has no views, so a write only changes what it stands for.
            new = tracer.defer(ours, plain, (self, other))
            same = new is not None and new._frame.ndim == self._frame.ndim
            if same and self._step.value is None and new._sample.dtype == self._sample.dtype:
                self._become(new._step, self._frame, self._sample)
                return self
        return self._call("a write into an array", write, (self, other), {})

    return method


def _forwarding(function: Callable[..., Any], reason: str | None = None) -> Callable[..., Any]:
    return lambda *arguments: arguments[0]._call(reason, function, arguments, {})


def _converting(function: Callable[..., Any], reason: str | None = None) -> Callable[..., Any]:
    """Return a method whose result must not be traced."""
    return lambda *arguments: arguments[0]._tracer.forward(reason, function, arguments, {})


class Proxy(Deputy):
    """A real object, or pending elementwise work on arrays that line up with `_frame`.

    Pending work has a `_sample`: one element of what the library would have given.
    """

    __slots__ = ("__weakref__", "_frame", "_sample", "_step", "_tracer")
    __pandas_priority__ = 1_000_000  # so that a real Series leaves an operator to us
    _frame: Any
    _sample: Any
    _step: Step
    _tracer: Any

    def __init__(self, tracer: Any, step: Step, frame: Any, sample: Any = None) -> None:
        object.__setattr__(self, "_tracer", tracer)
        self._become(step, frame, sample)

    def _become(self, step: Step, frame: Any, sample: Any = None) -> None:
        for name, value in (("_step", step), ("_frame", frame), ("_sample", sample)):
            object.__setattr__(self, name, value)

    @property
    def _library(self) -> str | None:
        return library_of(self._frame)

    @property
    def _is_bare(self) -> bool:
        """Whether it would be an ndarray, as from `np.where`. Only on return has it labels."""
        return type(self._sample) is np.ndarray and self._library != "dask"

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that `isinstance` gives the real object's answers."""
        if self._is_bare:
            return np.ndarray
        return type(self._frame if self._step.value is None else self._step.value)

    def _call(
        self,
        reason: str | None,
        function: Any,
        arguments: Sequence[Any],
        keywords: dict[str, Any],
        name: str = "",
    ) -> Any:
        result = self._tracer.forward(reason, function, arguments, keywords)
        if result is self._step.value and name != "__array__":
            return self if self._tracer.is_open else result
        leaks = name in _LEAKING or (type(result) is np.ndarray and result.flags.writeable)
        if leaks and self._library in ("pandas", "xarray"):
            self._tracer.note_leak(name or "a view")
        if name.startswith("_"):
            return result
        return self._tracer.adopt(result, is_helper=name in _HELPERS)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            return getattr(self._tracer.real(self), name)
        if not inspect.isroutine(getattr(self.__class__, name, None)):
            return self._call(None, getattr, (self, name), {}, name)

        def method(*given: Any, **keywords: Any) -> Any:
            return self._method(name, given, keywords)

        return method

    def _method(self, name: str, given: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        def call(real: Any, /, *rest: Any, **named: Any) -> Any:
            return getattr(real, name)(*rest, **named)

        if name == "clip" and len(given) == 2 and not keywords:
            return self._function(_parametrised.clip, _parametrised.clip, _clip, (self, *given), {})
        usual = len(given) <= 1 and keywords.keys() <= {"axis", "dtype", "keepdims", "ddof"}
        if self._library == "dask" and name in _REDUCTIONS and hasattr(np, name) and usual:
            return getattr(np, name)(self, *given, **keywords)
        reads = name in _READING and "out" not in keywords
        return self._call(
            None if reads else f"the method {name}", call, (self, *given), keywords, name
        )

    def _take(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Run one of our own functions."""
        return self._function(function, function, function, arguments, keywords)

    def _function(
        self,
        ours: Any,
        whole: Any,
        original: Any,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        keywords = {key: x for key, x in keywords.items() if key != "out" or x is not None}
        chooses = ours is _parametrised.clip or ours is _parametrised.where
        count = 3 if chooses else ours.nin if isinstance(ours, Function) else None
        if count and len(arguments) == count + 1 and arguments[-1] is None:
            arguments = arguments[:-1]
        if len(arguments) == count and not keywords:
            return _elementwise(self._tracer, ours, whole, original, arguments)
        name = getattr(original, "__name__", "a function")
        reads = name in _READING and len(arguments) <= 2 and "out" not in keywords
        return self._call(None if reads else f"a call of {name}", whole, arguments, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__":
            reason = f"{ufunc.__name__}.{method}"
            return self._call(reason, getattr(ufunc, method), inputs, keywords)
        ours = tracing.functions.get(_functions.identify(ufunc), ufunc)
        return self._function(ours, _functions.with_our_kernels(ufunc), ufunc, inputs, keywords)

    def __array_function__(
        self, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        ours = {np.clip: _parametrised.clip, np.where: _parametrised.where}.get(function)
        whole = _functions.with_our_kernels(function)
        return self._function(ours, whole, function, arguments, keywords)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        keywords = {"dtype": dtype, "copy": copy}
        return self._call("a foreign call", np.array, (self,), keywords, "__array__")

    def __iter__(self) -> Any:
        return map(self._tracer.adopt, self._tracer.forward(None, iter, (self,), {}))

    __getitem__ = _forwarding(operator.getitem)
    __round__ = _forwarding(round)
    __divmod__ = _forwarding(divmod)
    __rdivmod__ = _forwarding(lambda b, a: divmod(a, b))
    __setitem__ = _converting(operator.setitem, "a write into an array")
    __delitem__ = _converting(operator.delitem, "a write into an array")
    __setattr__ = _converting(setattr, "a write into an array")
    __contains__ = _converting(operator.contains)
    __bool__ = _converting(bool, "a branch on data")
    __len__, __hash__, __dir__ = map(_converting, (len, hash, dir))
    __int__, __float__, __complex__ = map(_converting, (int, float, complex))
    __repr__, __str__, __format__ = map(_converting, (repr, str, format))
    __reduce_ex__ = _converting(lambda real, protocol: real.__reduce_ex__(protocol), "a copy")
    __copy__ = _converting(operator.methodcaller("__copy__"), "a copy")


def _add_operators() -> None:
    for ufunc, name in _functions._OPERATOR_NAMES.items():
        original = getattr(operator, f"__{name}__")
        setattr(Proxy, f"__{name}__", _operator(ufunc, original))
        if hasattr(operator, f"__i{name}__"):
            setattr(Proxy, f"__r{name}__", _operator(ufunc, original, reflected=True))
            setattr(Proxy, f"__i{name}__", _in_place(ufunc, name))


_add_operators()
