"""`fuse`: ordinary NumPy code in one pass over memory."""

import contextlib
import functools
import pkgutil
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from trueno_cy._compiler.fused import Follower, FusedFunction
from trueno_cy._compiler.source import NoSource, is_installed, translate_helper, with_sites

__all__ = ["fuse"]

_P = ParamSpec("_P")
_R = TypeVar("_R", covariant=True)

_SUFFIX = "._by_name._original"
_follower = Follower(translate_helper)


class _Fused(FusedFunction, Generic[_P, _R]):
    __wrapped__: Callable[_P, _R]

    def __init__(self, function: Callable[_P, _R]) -> None:
        super().__init__(function, _follower)
        if type(function) is FunctionType and is_installed(function.__code__.co_filename):
            with contextlib.suppress(NoSource):  # unlike a helper, it was asked for
                _follower.remember(function.__code__, with_sites(function.__code__, _follower))
        functools.update_wrapper(self, function)
        vars(self).pop("_original", None)  # of a function that was fused already

    if TYPE_CHECKING:

        def __call__(self, /, *arguments: _P.args, **keywords: _P.kwargs) -> _R: ...

    def explain(self, /, *arguments: _P.args, **keywords: _P.kwargs) -> str:
        """Call the function, undo what it changed, and return a list of its passes and breaks."""
        from trueno_cy._compiler.explain import explain

        return explain(self.__wrapped__, _follower, arguments, keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __repr__(self) -> str:
        return f"<fused {self.__wrapped__!r}>"

    @functools.cached_property
    def _original(self) -> Any:
        """The function, under a name that leads to it although the decorator took its own.

        So pickle stores it by name, and cloudpickle by value if it is a script's.
        """
        function = self.__wrapped__
        if type(function) is not FunctionType or _named_like(function) is not self:
            return function
        parts = (function.__globals__, None, function.__defaults__, function.__closure__)
        copy: Any = functools.update_wrapper(FunctionType(function.__code__, *parts), function)
        copy.__kwdefaults__ = function.__kwdefaults__
        copy.__qualname__ += _SUFFIX
        del copy.__wrapped__
        return copy

    @property
    def _by_name(self) -> "_ByName":
        return _ByName(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._original,)


class _ByName:
    """Before protocol 4, pickle stores the owner of a dotted name: it must not lead back to it."""

    def __init__(self, fused: Any) -> None:
        self._original = fused._original

    def __reduce__(self) -> tuple[Any, ...]:
        path = self._original.__qualname__.rpartition(".")[0]
        return pkgutil.resolve_name, (f"{self._original.__module__}:{path}",)


class _Method(functools.partial[Any]):
    # Like a bound method, but a real one would hand out the function's `explain` unbound.
    __class__ = MethodType  # type: ignore[assignment]
    __func__ = property(lambda self: self.func)
    __self__ = property(lambda self: self.args[0])
    __doc__ = property(lambda self: self.func.__doc__)

    def explain(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.__func__.explain(self.__self__, *arguments, **keywords)

    def _real(self) -> MethodType:
        return MethodType(self.func, self.__self__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        return self._real() == (other._real() if type(other) is _Method else other)

    def __hash__(self) -> int:
        return hash(self._real())

    def __repr__(self) -> str:
        return repr(self._real())

    def __reduce__(self) -> Any:
        return self._real().__reduce__()


def _named_like(function: Any) -> Any:
    """Return what the function's module has under its name."""
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.removesuffix(_SUFFIX).split("."):
        found = getattr(found, name, None)
    return found


def _restored(function: Any) -> Any:
    found = _named_like(function) if type(function) is FunctionType else None
    return found if type(found) is _Fused and found._original is function else _Fused(function)


def fuse(function: Callable[_P, _R]) -> _Fused[_P, _R]:
    """Run a NumPy function in cache-sized blocks, threaded, with no temporaries and no compiler.

    The function, and the helpers that it calls, run as under ``python -m trueno_cy run``: whatever
    cannot be fused computes what is pending, and goes on. Every name holds a real array, with the
    bits of trueno_cy's functions called one by one. Dask arrays stay lazy, and pandas and
    xarray objects keep their labels.

    ``f.explain(*args)`` returns text that lists the passes, and the line and reason of each break.

    Parameters
    ----------
    function : callable
        A function or a method whose source is in a file or a notebook.

    Returns
    -------
    callable
        The fused function, with the same signature.

    Examples
    --------
    >>> @tc.fuse
    ... def bell(x, width):
    ...     return np.exp(-0.5 * (x / width) ** 2)
    >>> bell(np.array([0.0, 2.0]), 2.0).round(4)
    array([1.    , 0.6065])
    """
    if not callable(function):
        raise TypeError(f"fuse: function must be callable, got {type(function).__name__}")
    return _Fused(function)


# Pickles find `_restored` by a public path.
vars(fuse)["_restored"] = _restored
_restored.__module__, _restored.__qualname__ = "trueno_cy", "fuse._restored"
