"""Decides whether a result of ours differs from NumPy's by more than rounding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_ULPS = 16
_NUDGE_ULPS = 256
_TRIALS = 4


def _apart(ours: Any, theirs: Any, ulps: int, slack: Any = 0) -> Any:
    apart = np.asarray(ours != theirs)
    if ours.dtype.kind in "fc" and apart.any():
        limits = np.finfo(ours.dtype)
        allowed = ulps * (limits.eps * np.minimum(abs(ours), abs(theirs)) + limits.tiny) + slack
        is_near = np.isfinite(allowed) & (abs(ours - theirs) <= allowed)
        apart = apart & ~(is_near | np.isnan(ours) & np.isnan(theirs))
    return apart


def _described(ours: Any, theirs: Any, apart: Any) -> str | None:
    if not apart.any():
        return None
    index = tuple(map(int, np.unravel_index(apart.argmax(), apart.shape)))
    where = f"at {list(index)}, " * (ours.size > 1)
    count = f"; {apart.sum():,} of {ours.size:,} elements differ" * (ours.size > 1)
    return f"{where}we give {ours[index]!s} and NumPy gives {theirs[index]!s}{count}"


def difference(ours: Any, theirs: Any, ulps: int) -> str | None:
    """Return None, or words for the first element that differs."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        return f"we give the shape {ours.shape} and NumPy gives {theirs.shape}"
    return _described(ours, theirs, _apart(ours, theirs, ulps))


def _parts(result: Any) -> list[Any]:
    return [np.asarray(x) for x in (result if isinstance(result, tuple | list) else [result])]


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def results(self, change: Callable[[Any], Any] = np.copy) -> list[Any] | None:
        """Call NumPy with changed copies of the arrays. None if it does not take the call."""

        def changed(value: Any) -> Any:
            return change(value) if type(value) is np.ndarray else value

        keywords = {key: changed(x) for key, x in self.keywords.items()}
        try:
            return _parts(self.function(*map(changed, self.arguments), **keywords))
        except (TypeError, ValueError, LookupError, ArithmeticError):
            return None


def _widened(array: Any) -> Any:
    if array.dtype.kind != "f":
        return array.copy()
    return array.astype(np.longdouble if array.itemsize >= 8 else np.float64)


def _sensitivities(call: Call, results: list[Any]) -> list[Any]:
    """Return how far each element moves when the inputs do, by a little more than rounding."""
    rng = np.random.default_rng(0)

    def nudged(array: Any) -> Any:
        if array.dtype.kind != "f":
            return array.copy()
        step = min(_NUDGE_ULPS * float(np.finfo(array.dtype).eps), 2**-8)
        return np.asarray(array * rng.uniform(1 - step, 1 + step, array.shape), array.dtype)

    moves: list[Any] = [0.0] * len(results)
    for _ in range(_TRIALS):
        for i, moved in enumerate(call.results(nudged) or ()):
            if moved.dtype.kind in "fc" and moved.shape == results[i].shape:
                moves[i] = np.fmax(moves[i], abs(moved - results[i]))
    return moves


def difference_of_call(result: Any, call: Call) -> str | None:
    """A long sum of NumPy's may be the less accurate, and a sum that cancels has few good bits."""
    theirs = call.results()
    for i, (ours, plain) in enumerate(zip(_parts(result), theirs or (), strict=False)):
        if ours.dtype.kind not in "biufc":
            continue
        if (how := difference(ours, plain, _ULPS)) is None:
            continue
        if ours.shape != plain.shape or ours.dtype.kind not in "fc":
            return how
        slack = 4 * _sensitivities(call, theirs or [])[i]
        apart = _apart(ours, plain, _ULPS, slack)
        if apart.any() and (wide := call.results(_widened)):
            apart &= _apart(ours, wide[i].astype(ours.dtype), _ULPS, slack)
        if apart.any():
            return _described(ours, plain, apart)
    return None
