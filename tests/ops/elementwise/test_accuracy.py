"""Every kernel against its oracle, within the bound of the table.

The fixtures have module scope, so an oracle runs once for all backends.
"""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import checks, precise, samples, ulps, wide
from tests.support.table import VARIANTS, case_of

BOUNDED = [case for case in VARIANTS if not case.is_exact]
WIDE = [case for case in BOUNDED if wide.available(case.op, case.dtype)]
EXACT = [case for case in VARIANTS if case.is_exact]


def spread(case, count):
    """The edges, and `count` samples each of the domain, moderate sizes and all sizes."""
    return samples.join(
        samples.edges(case),
        samples.dense(case, count),
        samples.log_uniform(case, count, (-14, 12)),
        samples.log_uniform(case, count),
    )


@pytest.fixture(scope="module", params=BOUNDED, ids=str)
def by_mpmath(request):
    case = request.param
    arrays = precise.ordinary(spread(case, 50 if case in WIDE else 1500))
    return case, arrays, precise.oracle(case.op, *case.operands(arrays))


@pytest.fixture(scope="module", params=WIDE, ids=str)
def by_wider_dtype(request):
    case = request.param
    arrays = spread(case, 4000 if case.scalars else 20_000)
    return case, arrays, ulps.Truth.of(wide.oracle(case.op, *case.operands(arrays)))


@pytest.fixture(scope="module", params=EXACT, ids=str)
def exactly(request):
    case = request.param
    if case.is_float:
        arrays = spread(case, 1000 if case.op.name == "fma" else 10_000)
    else:
        arrays = samples.dense(case, 3000)
    arrays = samples.join(arrays, samples.special(case))
    return case, arrays, checks.reference(case, arrays)


def test_within_bound_of_mpmath(by_mpmath, backend):
    case, arrays, truth = by_mpmath
    checks.assert_within_bound(case, case(*arrays), truth, arrays)


def test_within_bound_on_dense_samples(by_wider_dtype, backend):
    case, arrays, truth = by_wider_dtype
    checks.assert_within_bound(case, case(*arrays), truth, arrays, wide.SLACK)


def test_exact_on_samples_and_every_combination_of_edge_values(exactly, backend):
    case, arrays, expected = exactly
    checks.assert_exact(case, case(*arrays), expected, arrays)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lerp_is_exact_at_both_ends(dtype, backend):
    a, b, _ = precise.ordinary(spread(case_of("lerp", dtype), 1000))
    for t, end in [(0, a), (1, b)]:
        np.testing.assert_array_equal(tc.lerp(a, b, t), end, strict=True)
        np.testing.assert_array_equal(tc.lerp(a, b, np.full_like(a, t)), end, strict=True)
