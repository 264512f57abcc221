"""The warnings of a call that is not elementwise, once our kernels have computed its result.

The hardware's flags only cast suspicion, since our kernels take other steps than NumPy's do. If the
result and the arguments bear it out, NumPy repeats the call for its warnings alone. Data that is
merely full of NaN never gets that far.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array.fp_errors import BITS
from trueno_cy._dispatch import error_log, registry
from trueno_cy._dispatch.interop import library_of

DIVIDE, OVER, UNDER, INVALID = (BITS[name] for name in ("divide", "over", "under", "invalid"))


class Diagnosis(NamedTuple):
    """The dispatcher makes the call `repeat`, if there is one, and then reports `errors`."""

    errors: list[tuple[str, int]]  # with the name of the operation that met them
    repeat: Callable[[], Any] | None = None
    result_from: Callable[[Any], Any] | None = None  # that of `repeat`, if ours must give way
    believed: int = ~0  # the errors of `repeat` that count

    def write(self, message: str) -> None:
        """Take an error of `repeat` from NumPy's "log" mode."""
        name, bit = error_log.parse(message)
        if not bit & self.believed:
            return
        # One operation's errors come in rising order.
        if self.errors and self.errors[-1][0] == name and self.errors[-1][1] < bit:
            bit |= self.errors.pop()[1]
        self.errors.append((name, bit))


class FinishedCall(NamedTuple):
    record: registry.Record
    numpy_func: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    result: Any

    def inputs(self) -> list[NDArray[Any]]:
        """Return the arguments that hold floats, but for an `out` that is not an input too."""
        given = [*self.arguments[1:], *self.keywords.values()]
        given = [*self.arguments[:1], *(x for x in given if x is not self.result)]
        return _floats_among(given)

    def results(self) -> tuple[Any, ...]:
        return self.result if isinstance(self.result, tuple) else (self.result,)

    def first(self) -> Any:
        return self.arguments[0] if self.arguments else self.keywords["a"]


def _floats_among(values: Any) -> list[NDArray[Any]]:
    kinds = (np.ndarray, np.inexact, float, complex, list, tuple)
    arrays = (
        np.asarray(x)
        for x in values
        if isinstance(x, kinds) or library_of(x) in ("pandas", "xarray")
    )
    parts = (part for x in arrays for part in ((x.real, x.imag) if x.dtype.kind == "c" else (x,)))
    return [x for x in parts if x.dtype.kind == "f"]


def _ours(numpy_func: Any, x: NDArray[Any]) -> Any:
    record: Any = registry.find(numpy_func)
    return record.function(np.atleast_1d(x))  # which the fast path takes


def _has_nan(x: NDArray[Any]) -> bool:
    return x.size > 0 and bool(np.isnan(_ours(np.max, x)))


def _has_infinity(x: NDArray[Any]) -> bool:
    ends = (_ours(end, x) for end in (np.nanmin, np.nanmax))
    return x.size > 0 and any(map(np.isinf, ends))


def _may_hold_infinity(x: NDArray[Any]) -> bool:
    """Take one pass, for an answer that errs only if the elements are huge."""
    return not np.isfinite(_ours(np.nansum, x))


def _is_borne_out(call: FinishedCall, flags: int) -> bool:
    """Whether NumPy may have met an error that shows in our result too."""
    results = _floats_among(call.results())
    inputs = call.inputs()
    if flags & OVER and any(map(_has_infinity, results)):
        return True
    if flags & OVER and any(map(_has_nan, results)) and not any(map(_has_nan, inputs)):
        return True
    # Without an overflow, it takes an infinity among the inputs to make a NaN.
    tests = [(results, _has_nan), (inputs, _may_hold_infinity)]
    if sum(x.size for x in results) >= sum(x.size for x in inputs):
        tests.reverse()  # the cheaper one first
    return bool(flags & INVALID) and all(any(map(test, arrays)) for arrays, test in tests)


def _errors_by_value(call: FinishedCall, flags: int) -> int:
    """IEEE 754's definitions, for a call that NumPy cannot repeat."""
    results = _floats_among(call.results())
    given = call.inputs()
    inputs = [x for x in given if not any(np.may_share_memory(x, y) for y in results)]
    overwritten = len(inputs) < len(given)
    has_infinity = any(map(_has_infinity, results))
    if any(map(_has_infinity, inputs)):
        flags &= INVALID
    errors = flags & (OVER | DIVIDE) if has_infinity else 0
    if any(map(_has_nan, results)) and not any(map(_has_nan, inputs)):
        # Where the input is gone, a NaN may have come with it.
        errors |= flags & INVALID * has_infinity if overwritten else INVALID
    if flags & UNDER and any(np.any(np.abs(x) < np.finfo(x.dtype).tiny) for x in results):
        errors |= UNDER
    return errors


def _spare(result: Any, x: Any) -> Any:
    if type(x) is tuple:
        return tuple(_spare(result, item) for item in x)
    return np.empty_like(x) if x is result else x


def _repetition(call: FinishedCall) -> Callable[[], Any]:
    """Return NumPy's call, in a form whose own warnings name the frame that makes it."""
    spare = functools.partial(_spare, call.result)
    arguments = list(map(spare, call.arguments))
    keywords = {key: spare(x) for key, x in call.keywords.items()}
    method, nan_func, _ = call.record.warns_as
    if method is None or library_of(call.first()):
        return functools.partial(call.numpy_func, *arguments, **keywords)
    a = np.asarray(arguments.pop(0) if arguments else keywords.pop("a"))
    if nan_func and a.dtype.kind == "f":
        return functools.partial(nan_func, a, *arguments, **keywords)
    if "correction" in keywords:
        keywords["ddof"] = keywords.pop("correction")
        arguments = arguments[:3]
    return functools.partial(method, a, *arguments, **keywords)


def _adopt(call: FinishedCall, repeated: Any) -> Any:
    value = np.sqrt(repeated) if call.record.warns_as.is_root else repeated
    if not isinstance(call.result, np.ndarray):
        return value
    call.result[...] = value
    return call.result


def _of_degenerate(call: FinishedCall, flags: int, wanted: int) -> Diagnosis:
    if (nan_func := call.record.warns_as.nan_func) is None:
        return Diagnosis([], _repetition(call))
    a = np.asarray(call.first())
    if a.dtype.kind != "f":
        # With no degrees of freedom we give NaN. NumPy does so for floats, but gives inf for these.
        return Diagnosis([], _repetition(call), functools.partial(_adopt, call))
    met = flags & wanted  # but the empty slices set flags and give NaN by themselves
    overflowed = met & OVER and _has_infinity(np.asarray(call.result))
    if a.size == 0 or overflowed or met & UNDER or (met & INVALID and _may_hold_infinity(a)):
        return Diagnosis([], _repetition(call))
    # One NaN draws the same words as any number of slices. A list draws others than an array.
    sample = np.full(1, np.nan) if isinstance(call.first(), np.ndarray) else [np.nan]
    return Diagnosis([], functools.partial(nan_func, sample))


def diagnose(
    call: FinishedCall, flags: int, wanted: int, degenerate: bool, warns: bool
) -> Diagnosis | None:
    """Return what to report, if anything. Only a function that `warns` gives other warnings."""
    on_host = (np.ndarray, np.generic)
    if not all(isinstance(x, on_host) or library_of(x) == "pandas" for x in call.results()):
        return None
    overwritten = isinstance(call.result, np.ndarray) and any(
        np.may_share_memory(x, call.result) for x in call.inputs()
    )
    if degenerate and warns:
        return _of_degenerate(call, flags, wanted)
    if call.numpy_func is None or overwritten or degenerate:
        name = call.record.error_name or call.record.name
        return Diagnosis([(name, _errors_by_value(call, flags))])
    if _is_borne_out(call, flags):
        return Diagnosis([], _repetition(call))
    # An underflow need not show in a result. NumPy may also overflow on the way, where we did not.
    return Diagnosis([], _repetition(call), believed=UNDER) if flags & wanted & UNDER else None
