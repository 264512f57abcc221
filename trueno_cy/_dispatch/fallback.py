"""The Python side of the dispatcher: observers, and fallbacks to NumPy."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from trueno_cy._array.array_types import is_masked
from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._dispatch import dispatcher, error_log
from trueno_cy._dispatch.diagnosis import Diagnosis, FinishedCall, diagnose
from trueno_cy._dispatch.interop import through_interop
from trueno_cy._dispatch.masked import masked_call
from trueno_cy._dispatch.numpy_crashes import guard_of
from trueno_cy._dispatch.registry import Record
from trueno_cy._runtime import kernels
from trueno_cy.errors import DeviceArgumentError


class Observer(Protocol):
    def call(self, call: dispatcher.Call) -> Any:
        """Return ``call.run()``."""

    def fallback(self, name: str, reason: str) -> None:
        """Note that NumPy is about to do the work."""

    def transfer(self, direction: str, nbytes: int) -> None:
        """Note a copy "to_device" or "to_host"."""


@contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Show `observer` every call, in every thread."""
    previous = dispatcher.get_observer()
    dispatcher.set_observer(observer)
    try:
        yield
    finally:
        dispatcher.set_observer(previous)


def _no_gpu_kernel(name: str, reason: str, advice: str) -> DeviceArgumentError:
    return DeviceArgumentError(f"{name} has no GPU kernel for this call ({reason}): {advice}")


def prepare_fallback(
    name: str, reason: str, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
) -> Callable[[], Any]:
    """Return the call of NumPy's own function, ready to be made."""
    if any(isinstance(value, DeviceArrayBase) for value in (*arguments, *keywords.values())):
        raise _no_gpu_kernel(name, reason, "bring the arrays to the host with .get()")
    if guard := guard_of(function):
        arguments = guard(name, arguments, keywords)
    if (observer := dispatcher.get_observer()) is not None:
        observer.fallback(name, reason)
    return functools.partial(function, *arguments, **keywords)


def fall_back(
    name: str, reason: str, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
) -> Any:
    """Hand a call to NumPy's own function."""
    return prepare_fallback(name, reason, function, *arguments, **keywords)()


class Unsupported(Exception):
    """Only NumPy can run this call. Nothing has been written."""


class NoKernel(Unsupported):
    """It holds for any arrays of these dtypes and shapes, so the drop-in need not ask again."""


class Degenerate(Unsupported):
    """NumPy would warn about this call, as of the mean of nothing. `result()` gives ours."""

    def __init__(self, result: Callable[[], Any]) -> None:
        super().__init__("a case that NumPy warns about")
        self.result = result

    def noted(self) -> Any:
        """Return our result, and leave the warning to the dispatcher."""
        error_log.note_degenerate()
        return self.result()


class WithFallback:
    """The slow path of an operation: `_attempt`, and if that declines, `_numpy_func`."""

    __name__: str
    __qualname__: str
    _attempt: Callable[..., Any]
    _numpy_func: Any
    _record = Record("")

    def __repr__(self) -> str:
        return f"<trueno_cy function {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__qualname__

    def _run_slow(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            result = through_interop(self, arguments, keywords)
            return self._attempt(*arguments, **keywords) if result is NotImplemented else result
        except Degenerate as degenerate:
            return degenerate.noted()
        except Unsupported as declined:
            reason = str(declined)
        function = self._numpy_func
        if not self._record.numpy_masks and any(map(is_masked, (*arguments, *keywords.values()))):
            masked = masked_call(self._record, arguments, keywords)
            function, arguments, keywords = masked or (function, arguments, keywords)
        return self._fall_back(reason, function, *arguments, **keywords)

    def _fall_back(self, reason: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if kernels.current().is_gpu:
            raise _no_gpu_kernel(self.__name__, reason, "make it on a CPU backend")
        with error_log.for_fallback():
            return fall_back(self.__name__, reason, function, *arguments, **keywords)

    def _diagnose(self, call: dispatcher.Call, result: Any, *evidence: Any) -> Diagnosis | None:
        finished = FinishedCall(
            self._record, self._numpy_func, call.arguments, call.keywords, result
        )
        return diagnose(finished, *evidence)
