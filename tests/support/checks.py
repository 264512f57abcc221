"""Judging a case's results: picks the oracle, and applies the row's rule."""

import numpy as np
import scipy.special

from tests.support import integers, precise, rational, ulps, wide
from tests.support.bits import assert_same_bits, describe

# NumPy leaves open which of two zeros of opposite sign these return.
_CHOOSERS = {"minimum", "maximum", "fmin", "fmax", "clip", "relu"}


def reference(case, arrays):
    """Return independent results in the case's own dtype: the right bits if it `is_exact`."""
    op, operands = case.op, case.operands(arrays)
    if not case.is_float:
        return integers.oracle(op, case.dtype, *operands)
    if op.name == "fma":
        return rational.fma(*operands)
    with np.errstate(all="ignore"):
        if op.name == "round_scaled":
            decimals = np.sign(case.scalars[0]) * np.log10(abs(case.scalars[0]))
            return np.asarray(np.round(operands[0], round(decimals)))
        if op.numpy_func:
            return np.asarray(getattr(np, op.numpy_func)(*operands))
        if op.promotion == "scipy":
            return np.asarray(getattr(scipy.special, op.name)(*operands))
        results = wide.formula(op, *(a.astype(np.float64) for a in operands))
        return np.asarray(results).astype(case.output)


def assert_exact(case, got, expected, arrays):
    """Assert the bits of `expected`, but for the sign of a zero that is left open."""
    if case.is_float and case.op.name in _CHOOSERS:
        candidates = case.operands(arrays)
        if case.op.name == "relu":
            candidates += (np.zeros_like(expected),)
        negative = np.any([(a == 0) & np.signbit(a) for a in candidates], axis=0)
        positive = np.any([(a == 0) & ~np.signbit(a) for a in candidates], axis=0)
        expected = np.where(negative & positive & (got == expected), got, expected)
    assert_same_bits(got, expected, arrays, str(case))


def assert_within_bound(case, got, truth, arrays, slack=0.0):
    """Assert that no result is further from the `Truth` than the table allows."""
    assert (got.dtype, got.shape) == (case.output, truth.high.shape)
    errors = ulps.errors(case.op, got, truth, *case.operands(arrays))
    if errors.max(initial=0) > ulps.bound(case.op) + slack:
        wrong = errors > ulps.bound(case.op) + slack
        worst = describe(errors == errors.max(), got, truth.rounded(), arrays).splitlines()[1]
        raise AssertionError(
            f"{case}: error {errors.max():.4g}, bound {ulps.bound(case.op)}, worst\n{worst}\n"
            + describe(wrong, got, truth.rounded(), arrays)
        )


def assert_right(case, got, arrays):
    """Assert that `got` is a right result of ``case(*arrays)``, by the quickest oracle."""
    got, operands = np.asarray(got), case.operands(arrays)
    if case.is_exact:
        assert_exact(case, got, reference(case, arrays), arrays)
    elif wide.available(case.op, case.dtype):
        truth = ulps.Truth.of(np.asarray(wide.oracle(case.op, *operands)))
        assert_within_bound(case, got, truth, arrays, wide.SLACK)
    else:
        assert_within_bound(case, got, precise.oracle(case.op, *operands), arrays)
