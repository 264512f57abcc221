"""Our functions, dressed as the NumPy functions of the same name."""

import functools
import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from types import MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from trueno_cy._array import fp_errors
from trueno_cy._dispatch import error_log, fallback, interop, labels, numpy_crashes, registry
from trueno_cy._ops.elementwise.outer import Outer
from trueno_cy._ops.ufunc_methods import method_of
from trueno_cy._runtime import kernels
from trueno_cy.numpy._submodules import OURS
from trueno_cy.numpy._wrapper_base import Fallback, WrapperOperation, call_prepared, has_rare_dtype

_UFUNC_METHODS = frozenset({"reduce", "accumulate", "reduceat", "at", "outer"})
_TYPED = (np.ndarray, np.generic)
_PLAIN_TYPES = frozenset(
    {np.ndarray, np.memmap, bool, int, float, complex, str, list, tuple, NoneType}
)


class NumpyWrapper(WrapperOperation):
    """Runs our kernels where they apply. For all else, errors included, it is NumPy's function."""

    __qualname__: str
    _diagnose = fallback.WithFallback._diagnose

    def __init__(self, ours: Any, theirs: Any, module: str) -> None:
        # NumPy deprecates an `out` by position for these two, which is easily taken for an input.
        most_positional = 2 if theirs in (np.maximum, np.minimum) else sys.maxsize
        self._guard: Any = numpy_crashes.guard_of(theirs)
        super().__init__(ours, theirs, most_positional, self._guard is not None)
        self._attempt: Callable[..., Any] = getattr(ours, "_attempt", None) or _plain_only(ours)
        self._ours, self._numpy_func, self.__wrapped__ = ours, theirs, theirs
        self._record = ours._record
        self.__name__ = self.__qualname__ = theirs.__name__
        self.__doc__, self.__module__ = theirs.__doc__, module

    def _check(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """Decline a call about which NumPy has something to say."""
        if kernels.current().is_gpu and fp_errors.errors_acted_on():
            raise fallback.Unsupported("np.errstate asks for errors, which a GPU does not record")
        if len(arguments) > self._most_positional:
            raise fallback.Unsupported("out by position, which NumPy warns about")
        if isinstance(keywords.get("dtype"), str):
            keywords = keywords | {"dtype": np.dtype(keywords["dtype"])}
        for value in (*arguments, *keywords.values()):
            if has_rare_dtype(value):
                raise fallback.Unsupported("longlong, or a dtype with metadata")
            if interop.is_index(value) and not isinstance(value.dtype, np.dtype):
                raise fallback.Unsupported(f"an index of dtype {value.dtype}")

    def _is_safe(self, /, *arguments: Any, **keywords: Any) -> bool:
        return all(map(operator.is_, self._guard(self.__name__, arguments, keywords), arguments))

    def _try(self, /, *arguments: Any, **keywords: Any) -> Any:
        token = interop.in_drop_in.set(True)
        try:
            self._check(arguments, keywords)
            result = interop.through_interop(self._ours, arguments, keywords, as_numpy=True)
            return self._attempt(*arguments, **keywords) if result is NotImplemented else result
        except fallback.Degenerate as degenerate:
            return degenerate.noted()
        except (fallback.Unsupported, TypeError, ValueError, OverflowError) as declined:
            reason = str(declined)
            if isinstance(declined, fallback.NoKernel):
                self._leave_to_numpy(*arguments, **keywords)
        finally:
            interop.in_drop_in.reset(token)
        error_log.note_fallback()
        return Fallback(
            fallback.prepare_fallback(
                self.__name__, reason, self._numpy_func, *arguments, **keywords
            )
        )

    def __getattr__(self, name: str) -> Any:
        if name == "_numpy_func":
            raise AttributeError(name)
        if name == "__signature__":
            return inspect.signature(self._numpy_func)
        return getattr(self._numpy_func, name)

    # Programs test `isinstance(f, np.ufunc)`, and key their `__array_ufunc__` tables by function.
    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self._numpy_func)

    def __eq__(self, other: object) -> bool:
        return self._numpy_func is (other._numpy_func if isinstance(other, NumpyWrapper) else other)

    def __hash__(self) -> int:
        return hash(self._numpy_func)

    def __repr__(self) -> str:
        return repr(self._numpy_func)

    def __reduce__(self) -> str:
        return self.__qualname__


class MethodWrapper(NumpyWrapper):
    def __init__(self, ours: Any, theirs: Any, module: str) -> None:
        super().__init__(ours, theirs, module)
        self.__qualname__ = ours.__qualname__

    def __eq__(self, other: object) -> bool:
        return bool(self._numpy_func == getattr(other, "_numpy_func", other))

    __hash__ = NumpyWrapper.__hash__


class UfuncWrapper(NumpyWrapper):
    def __init__(self, ours: Any, theirs: Any, module: str) -> None:
        super().__init__(ours, theirs, module)
        for name in _UFUNC_METHODS:
            routed = self._method(name)
            vars(routed)["__self__"] = self
            setattr(self, name, routed)

    def _method(self, name: str) -> Any:
        theirs = getattr(self._numpy_func, name)
        if ours := method_of(self._numpy_func, name):
            return MethodWrapper(ours, theirs, self.__module__)
        routed: Any = functools.partial(
            call_prepared, fallback.prepare_fallback, self.__name__, f"the {name} method", theirs
        )
        if name == "outer" and self._numpy_func.nin == 2 and self._numpy_func.signature is None:
            routed = Outer(self, routed)
        return functools.update_wrapper(routed, theirs)

    def _check(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        super()._check(arguments, keywords)
        # The attempt would decline these too, but at many times the cost of a small call.
        for argument in arguments:
            if isinstance(argument, _TYPED) and argument.dtype.kind not in "biufc":
                raise fallback.NoKernel(f"no kernel for {argument.dtype.type.__name__}")
            is_pandas = interop.library_of(argument) == "pandas" or interop.is_index(argument)
            if is_pandas and self.nin == 2 and self._record.operator in labels.ARITHMETIC:
                error_log.note_fallback()  # its operators ignore floating-point errors
        if "where" in keywords and "out" not in keywords and len(arguments) == self.nin:
            raise fallback.Unsupported("where without out, which NumPy warns about")


class _Inspectable(functools.partial[Any]):
    """NumPy's function, for code that unwraps once and then asks for the arguments, as Dask does.

    NumPy's own is a wrapper too, and `inspect.getfullargspec` refuses it.
    """

    def __getattr__(self, name: str) -> Any:
        return inspect.signature(self.func) if name == "__signature__" else getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        return bool(other == self.func)

    def __hash__(self) -> int:
        return hash(self.func)


class FunctionWrapper(NumpyWrapper):
    def __init__(self, ours: Any, theirs: Any, module: str) -> None:
        super().__init__(ours, theirs, module)
        self.__wrapped__ = _Inspectable(theirs)

    def _check(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        super()._check(arguments, keywords)
        first = arguments[0] if arguments else keywords.get("a")
        if self._numpy_func is np.ascontiguousarray and isinstance(first, list | tuple | float):
            raise fallback.Unsupported("Python's numbers, which only NumPy converts")

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        # `class Table: sum = np.sum` makes a method.
        return self if instance is None else MethodType(self, instance)


def _plain_only(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep other types from a function of ours with its own rules for them, as for masks."""

    def attempt(*arguments: Any, **keywords: Any) -> Any:
        for argument in (*arguments, *keywords.values()):
            if type(argument) not in _PLAIN_TYPES and not isinstance(
                argument, np.generic | type | np.dtype
            ):
                raise fallback.Unsupported(f"an argument of type {type(argument).__name__}")
        return function(*arguments, **keywords)

    return attempt


@functools.cache
def wrapper_of(theirs: Any) -> NumpyWrapper:
    """Return the drop-in's function for one of NumPy's that has a record."""
    record: Any = registry.find(theirs)
    kind = UfuncWrapper if isinstance(theirs, np.ufunc) else FunctionWrapper
    return kind(record.function, theirs, f"trueno_cy.{getattr(theirs, '__module__', 'numpy')}")


def complete(namespace: dict[str, Any], theirs: ModuleType) -> None:
    """Make a module's namespace that of `theirs`, with our functions swapped in."""
    public = vars(theirs).keys() & set(theirs.__all__)

    def get(name: str) -> Any:
        if f"{namespace['__name__']}.{name}" in OURS:
            return importlib.import_module(f"{namespace['__name__']}.{name}")
        value = getattr(theirs, name)
        if name in public:  # the rest NumPy loads lazily, deprecates or keeps private
            namespace[name] = value = wrapper_of(value) if registry.find(value) else value
        return value

    for name in public - registry.homes.keys() - {ours.rpartition(".")[2] for ours in OURS}:
        get(name)
    namespace["__getattr__"] = get
    namespace["__dir__"] = functools.partial(dir, theirs)
    namespace["__all__"] = list(theirs.__all__)
