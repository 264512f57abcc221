"""Our functions, dressed as the NumPy functions of the same name."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from trueno_cy import _dispatch
from trueno_cy._core.door import Operation
from trueno_cy._core.mirror import MirrorOperation, numpy_acts_on_errors

_UFUNC_METHODS = frozenset({"reduce", "accumulate", "reduceat", "at", "outer"})
# NumPy has these under two names, as two objects.
_OTHER_NAMES = {"amin": "min", "amax": "max"}
_NOT_COMPUTATIONS = frozenset({"show_config"})


class Mirror(MirrorOperation):
    """Runs our kernels where they apply. For all else, errors included, it is NumPy's function."""

    def __init__(self, ours: Any, theirs: Any, module: str) -> None:
        # A function written in Python has no plain path; the calls that it makes have.
        super().__init__(ours if isinstance(ours, Operation) else Operation())
        self._attempt: Callable[..., Any] = getattr(ours, "_attempt", ours)
        self.__wrapped__ = theirs
        self.__name__ = self.__qualname__ = theirs.__name__
        self.__doc__, self.__module__ = theirs.__doc__, module

    def _run_general(self, /, *arguments: Any, **keywords: Any) -> Any:
        reason = "np.errstate asks for errors"
        if not numpy_acts_on_errors():
            try:
                return self._attempt(*arguments, **keywords)
            except (_dispatch.NoKernel, TypeError, ValueError, OverflowError) as declined:
                reason = str(declined)
        return _dispatch.fall_back(self.__name__, reason, self.__wrapped__, *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name == "__wrapped__":
            raise AttributeError(name)
        if name == "__signature__":
            return inspect.signature(self.__wrapped__)
        value = getattr(self.__wrapped__, name)
        if name in _UFUNC_METHODS:
            method = functools.partial(_dispatch.fall_back, self.__name__, f"the {name} method", value)
            return functools.update_wrapper(method, value)
        return value

    # Programs test `isinstance(f, np.ufunc)`, and key their `__array_ufunc__` tables by function.
    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ is (other.__wrapped__ if type(other) is Mirror else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__qualname__


def mirrors_of(ours: ModuleType, theirs: ModuleType, module: str) -> dict[str, Mirror]:
    """Pair every public function of `ours` with its namesake, under each of NumPy's names for it."""
    known = {name: value for name, value in vars(theirs).items() if name in theirs.__all__}
    names = {name: name for name in ours.__all__} | _OTHER_NAMES
    by_identity = {
        id(known[name]): Mirror(getattr(ours, own), known[name], module)
        for name, own in names.items()
        if callable(known.get(name)) and name not in _NOT_COMPUTATIONS
    }
    return {name: by_identity[id(value)] for name, value in known.items() if id(value) in by_identity}


def complete(namespace: dict[str, Any], ours: ModuleType, theirs: ModuleType) -> None:
    """Make a module's namespace that of `theirs`, with our functions swapped in."""
    public = {name: value for name, value in vars(theirs).items() if name in theirs.__all__}
    namespace.update(public | mirrors_of(ours, theirs, namespace["__name__"]))
    # The rest NumPy loads lazily, deprecates or keeps private.
    namespace["__getattr__"] = functools.partial(getattr, theirs)
    namespace["__dir__"] = functools.partial(dir, theirs)
    namespace["__all__"] = list(theirs.__all__)
