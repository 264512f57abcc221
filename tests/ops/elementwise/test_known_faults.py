"""Inputs that have broken other libraries, with their right results written out."""

import operator

import numpy as np
import pytest

import trueno_cy as tc

INT_MIN = -(2**31)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_at_the_ends_of_the_range(approximate, backend):
    got = tc.gelu(np.float32([np.inf, -np.inf, 3e38]), approximate=approximate)
    np.testing.assert_array_equal(got, np.float32([np.inf, 0, 3e38]), strict=True)


@pytest.mark.parametrize("name", ["swish", "mish", "hardswish", "softplus", "relu"])
def test_activations_reach_their_limits(name, backend):
    got = getattr(tc, name)(np.float32([-np.inf, -3e38, 3e38, np.inf]))
    np.testing.assert_array_equal(got, np.float32([0, 0, 3e38, np.inf]), strict=True)


def test_gelu_does_not_cancel_in_its_tail(backend):
    np.testing.assert_allclose(tc.gelu(np.float32([-5.5, -6])), [-1.044e-7, -5.92e-9], rtol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_survives_in_every_lane(dtype, backend):
    diagonal = np.eye(70, dtype=bool)
    x, other = np.where(diagonal, np.nan, -1).astype(dtype), np.ones((70, 70), dtype)
    results = [tc.relu(x), tc.clip(x, 0, 1), tc.clip(other, x, 2), tc.clip(other, -2, x)]
    results += [f(*pair) for f in (tc.minimum, tc.maximum) for pair in [(x, other), (other, x)]]
    for result in results:
        np.testing.assert_array_equal(np.isnan(result), diagonal)


@pytest.mark.parametrize("as_divisor", [int, lambda v: np.full(37, v, np.int32)])
@pytest.mark.parametrize(
    ("divisor", "quotient"), [(-1, INT_MIN), (0, 0)], ids=["overflow", "by_zero"]
)
def test_integer_division_never_traps(divisor, quotient, as_divisor, backend):
    x, divisor = np.full(37, INT_MIN, np.int32), as_divisor(divisor)
    assert set(tc.floor_divide(x, divisor)) == set(tc.integer.div_total(x, divisor)) == {quotient}
    assert set(tc.remainder(x, divisor)) == set(tc.integer.rem_total(x, divisor)) == {0}


def test_unsigned_division_by_zero_sets_every_bit(backend):
    assert tc.integer.div_total(np.uint32([0, 7]), 0).tolist() == [0xFFFFFFFF] * 2


def test_the_most_negative_integer_wraps(backend):
    assert tc.negative(np.int32([INT_MIN])) == tc.abs(np.int32([INT_MIN])) == [INT_MIN]


def test_any_nonzero_byte_is_true(backend):
    a, b = (np.resize(np.uint8(v), 200) for v in ([0, 1, 2, 128, 255], [0, 1, 4]))
    for name in ("logical_and", "logical_or"):
        got = getattr(tc, name)(a.view(bool), b.view(bool))
        np.testing.assert_array_equal(got.view(np.uint8), getattr(np, name)(a, b))
    np.testing.assert_array_equal(tc.logical_not(a.view(bool)).view(np.uint8), a == 0)
    np.testing.assert_array_equal(tc.where(a.view(bool), np.ones(200), 0.0), a != 0)


@pytest.mark.parametrize(
    ("function", "compare"),
    [(tc.equal, operator.eq), (tc.not_equal, operator.ne), (tc.less, operator.lt),
     (tc.less_equal, operator.le), (tc.greater, operator.gt), (tc.greater_equal, operator.ge)],
)  # fmt: skip
@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint64"])
@pytest.mark.parametrize("number", [2**70, -(2**70)])
def test_a_masked_comparison_with_an_integer_beyond_the_dtype(function, compare, dtype, number):
    """NumPy 2.4 crashes on these."""
    x = np.array([1, 2], dtype)
    for given, expected in (((x, number), compare(1, number)), ((number, x), compare(number, 1))):
        assert function(*given, out=np.full(2, 7), where=[True, False]).tolist() == [expected, 7]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
@pytest.mark.parametrize("extra_bits", [-13, -1, 0, 1, 3, 9])
@pytest.mark.parametrize("divisor_share", [0.1, 0.5, 1])
def test_division_just_beside_a_multiple(dtype, extra_bits, divisor_share, backend):
    """Short numbers are divided as reals, whose quotient must not round up to an integer."""
    short, signed = (21 if "32" in dtype else 50), dtype.startswith("int")
    rng, top, widest = (
        np.random.default_rng(0),
        2 ** (short + extra_bits),
        2 ** int(short * divisor_share),
    )
    b = rng.integers(-widest * signed, widest, 512) | 1
    a = rng.integers(-top * signed, top, 512) // b * b + rng.integers(-1, 2, 512)
    a, b = (a if signed else abs(a)).astype(dtype), b.astype(dtype)
    got = zip(tc.floor_divide(a, b).tolist(), tc.remainder(a, b).tolist(), strict=True)
    assert list(got) == list(map(divmod, a.tolist(), b.tolist()))


def test_large_unsigned_numbers_are_not_taken_for_short_negative_ones(backend):
    a = ~np.arange(64, dtype=np.uint32)
    assert tc.floor_divide(a, 7).tolist() == [n // 7 for n in a.tolist()]
    assert tc.remainder(a, a[::-1]).tolist() == [
        n % d for n, d in zip(a.tolist(), a[::-1].tolist(), strict=True)
    ]
