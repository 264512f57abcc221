"""Check results, so that nobody wins a case by computing something else."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cases import Array, Case
from benchmarks.libraries import NumPy

# SciPy's special functions stop at float64, so such a reference has an error of its own, in eps.
UNWIDENED_ALLOWANCE = 32
SAMPLE_SIZE = 1001


class Verdict(NamedTuple):
    """How our result compares with the reference."""

    error: float  # the worst, in eps times the magnitude
    problem: str | None
    reference_sample: Array


def sample(result: Any) -> Array:
    """Return a few evenly spread elements: enough to compare, cheap to send between processes."""
    if isinstance(result, tuple):
        return np.concatenate([np.nan_to_num(sample(np.real(output))) for output in result])
    values = np.asarray(result)
    places = np.linspace(0, values.size - 1, min(values.size, SAMPLE_SIZE)).astype(np.intp)
    return np.asarray(values.flat[places], np.complex128 if np.iscomplexobj(values) else np.float64)


def agrees(peer_sample: Array, reference_sample: Array, tolerance: float) -> bool:
    if peer_sample.shape != reference_sample.shape:
        return False
    worst = np.abs(peer_sample - reference_sample).max()
    return bool(worst <= tolerance * np.abs(reference_sample).max())


def _evaluate(source: str, operands: Mapping[str, Array]) -> Array:
    return np.asarray(NumPy().prepare(source, operands).once())


def _evaluate_widened(source: str, operands: Mapping[str, Array], result_size: int) -> Array:
    def cast(dtype: type[np.floating[Any]]) -> dict[str, Array]:
        inexact = {k: v for k, v in operands.items() if v.dtype.kind in "fc"}
        return {**operands, **{k: v.astype(np.result_type(v, dtype)) for k, v in inexact.items()}}

    if result_size < 8:
        return _evaluate(source, cast(np.float64))
    try:
        return _evaluate(source, cast(np.longdouble))
    except TypeError:  # the function has no long double loop
        return _evaluate(source, cast(np.float64))


def verify(case: Case, operands: Mapping[str, Array], result: Any) -> Verdict:
    """Compare every element of our result with a reference of higher precision."""
    ours = np.asarray(result)
    numpy_spelling = case.spellings_of("numpy")[0]
    theirs = _evaluate(numpy_spelling, operands)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        problem = f"gave {ours.dtype} {ours.shape}, expected {theirs.dtype} {theirs.shape}"
        return Verdict(0.0, problem, sample(theirs))
    if ours.dtype.kind not in "fc":
        wrong = np.count_nonzero(ours != theirs)
        return Verdict(0.0, f"{wrong} elements differ" if wrong else None, sample(theirs))

    reference = _evaluate_widened(case.reference or numpy_spelling, operands, ours.real.itemsize)
    magnitude = _evaluate(case.magnitude, operands) if case.magnitude else reference
    limits = np.finfo(ours.dtype)
    relative = np.abs(ours - reference) / np.maximum(np.abs(magnitude), limits.tiny)
    error = float(relative.max() / limits.eps)
    widened = np.finfo(reference.dtype).eps < limits.eps
    allowed = case.tolerance + (0 if widened else UNWIDENED_ALLOWANCE)
    within = error <= allowed  # false for NaN
    return Verdict(
        error, None if within else f"off by {error:.3g} eps, allowed {allowed:g}", sample(reference)
    )


def _error(ours: Array, theirs: Array) -> float:
    """Return the worst difference, in eps times the largest element. NaN and inf must match."""
    if theirs.dtype.kind not in "fc":
        return 0.0 if np.array_equal(ours, theirs) else math.inf
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return math.inf
    limits = np.finfo(theirs.dtype)
    worst = np.abs(ours[finite] - theirs[finite]).max(initial=0)
    return float(worst) / float(np.abs(theirs[finite]).max(initial=limits.tiny)) / float(limits.eps)


def compare_outputs(result: Any, expected: Any, tolerance: float) -> Verdict:
    """Compare a program's array, or each of its tuple of them, with what plain NumPy gave."""
    ours, theirs = (
        [np.asarray(output) for output in (each if isinstance(each, tuple) else [each])]
        for each in (result, expected)
    )
    our_forms, their_forms = ([f"{a.dtype} {a.shape}" for a in each] for each in (ours, theirs))
    if our_forms != their_forms:
        return Verdict(0.0, f"gave {our_forms}, expected {their_forms}", sample(expected))
    errors, problem = list(map(_error, ours, theirs)), None
    for number, (error, output) in enumerate(zip(errors, theirs, strict=True)):
        # What float64 can spare would be most of a narrower dtype's digits.
        is_narrow = output.dtype.kind in "fc" and np.finfo(output.dtype).bits < 64
        allowed = math.sqrt(tolerance) if is_narrow else tolerance
        if not error <= allowed:
            problem = f"result {number} is off by {error:.3g} eps, allowed {allowed:g}"
    return Verdict(max(errors), problem, sample(expected))


def verify_program(case: Case, result: Any) -> Verdict:
    (spelling,) = case.spellings_of("numpy")
    expected = NumPy().prepare(spelling, case.build_operands() | case.programs_in(spelling)).once()
    return compare_outputs(result, expected, case.tolerance)
