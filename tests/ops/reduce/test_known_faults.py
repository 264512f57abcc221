"""Inputs on which other libraries are known to go wrong."""

import math

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import exact
from tests.ops.reduce.functions import each, each_dtype, named

pytestmark = pytest.mark.usefixtures("backend")
TENTH = float(np.float32(0.1))


def floats(*values):
    return np.array(values, np.float32)


def assert_close(got, expected):
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, expected, 32 * 2.0**-23)


def test_sum_does_not_stall():
    assert tc.sum(np.broadcast_to(np.float32(1), 2**25)) == 33554432


def test_mean_down_a_tall_column():
    assert_close(tc.mean(np.full((10**6, 2), 0.1, np.float32), axis=0), [TENTH, TENTH])


def test_norm_does_not_drift():
    assert_close(tc.linalg.norm(np.full(10**7, 0.1, np.float32)), TENTH * math.sqrt(10**7))


def test_squares_do_not_overflow_or_underflow():
    assert_close(tc.linalg.norm(floats(3e20, 4e20)), 5e20)
    assert_close(tc.linalg.norm(floats(3e-30, 4e-30)), 5e-30)
    assert_close(tc.zscore(floats(1e20, -1e20)), [1, -1])


def test_no_epsilon_in_a_denominator():
    assert_close(tc.normalize(floats(3e-10, 4e-10)), [0.6, 0.8])


def test_variance_does_not_cancel():
    x = floats(50000, 50001, 50002, 50003)
    assert tc.var(x) == 1.25
    assert_close(tc.zscore(x), np.array([-3, -1, 1, 3]) / math.sqrt(5))


def test_log_softmax_of_the_largest_entry():
    assert_close(tc.log_softmax(floats(20, 0))[0], -math.log1p(math.exp(-20)))


@each_dtype()
@each(named("softmax log_softmax logsumexp"))
def test_one_entry_far_below_the_other(f, dtype):
    """The distance is rounded, and `exp` magnifies that error."""
    distances = np.linspace(1, -1.05 * math.log(np.finfo(dtype).tiny), 150)
    tops = np.random.default_rng(0).uniform(0, 1, 150)
    x = np.stack([tops, tops - distances], axis=1).astype(dtype)
    low, high = np.stack([exact.limits(f, row) for row in x], axis=1)
    wrong = exact.outside(f(x, 1).reshape(low.shape), low, high).any(axis=1)
    assert not x[wrong].tolist()


@pytest.mark.parametrize("size", [1, 70, 300_001])
def test_a_sum_of_bools_counts_each_true_byte_once(size):
    data = np.random.default_rng(size).integers(0, 3, (2, size), np.uint8)
    for index in (np.s_[:], np.s_[0], np.s_[::-1, ::3]):
        total = tc.sum(data.view(bool)[index])
        assert type(total) is np.int64
        assert total == sum(x != 0 for x in data[index].ravel().tolist())
