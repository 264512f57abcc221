"""Medians and quantiles against NumPy's, bit for bit."""

from fractions import Fraction

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.ops.order.data import DTYPES, PATTERNS, WIDE, awkward, check, spread, with_nans
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS
from trueno_cy._ops.order.selection import DISCRETE, METHODS

SHARES = [0.5, 0, 1, 0.25, 0.1, 0.999, 1 / 3, 0.625]
BOTH = pytest.mark.parametrize("module", [tc, drop_in], ids=["tc", "drop-in"])
NUMPY = np.lib.NumpyVersion(np.__version__)


@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_the_network_sorts_any_number_of_rows(cpu_backend, dtype):
    for rows in [*range(1, 70), 127, 129, 255, 256, 500, 513, 1024, 1025, 2047]:
        x = spread((rows, 19), dtype, rows)
        assert_same_bits(tc.sort(x, axis=0), np.sort(x, axis=0))
        assert_same_bits(tc.median(x, axis=0), np.median(x, axis=0))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1,), (16,), (20, 300), (3001, 3), (70_001,)], ids=str)
def test_every_dtype_on_every_path(dtype, shape, threads):
    x = spread(shape, dtype)
    with threads(3):
        for name in ("median", "nanmedian"):
            check(tc, name, x, axis=0)
        check(tc, "quantile", x, SHARES, axis=0, method="nearest")
        for q in () if dtype == "?" else (SHARES, np.float32([0.3, 0.8]), 1):
            check(drop_in, "quantile", x, q, axis=0)
        check(drop_in, "percentile", x, 37, axis=0, method="lower" if dtype == "?" else "hazen")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_every_method(method, dtype):
    if NUMPY < "2.0.1" and method == "closest_observation":
        pytest.skip("this NumPy prefers the odd observation")
    shares = np.linspace(0, 1, 41)
    for length in (1, 2, 5, 8, 20, 333):
        x = spread((length, 17), dtype, length)
        check(tc, "quantile", x, shares, axis=0, method=method)
        check(tc, "quantile", x[:, 0], shares.astype("f4"), method=method)
        check(drop_in, "percentile", x, 100 * shares[length % 41].item(), axis=0, method=method)
        if dtype != "i2" and length in (5, 333):
            check(tc, "nanpercentile", with_nans(x), 100 * shares, axis=0, method=method)


@BOTH
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(9, 40), (700, 21), (2500, 3), (40_000, 1)], ids=str)
def test_nans_and_lines_of_nothing_else(module, dtype, shape, threads):
    x = with_nans(spread(shape, dtype))
    x[:, 2::7] = np.nan
    x[:, 1::7] = spread(shape, dtype)[:, 1::7]
    with threads(2):
        for data in (x, np.full_like(x[:, :1], np.nan), np.roll(x, -2, axis=1)):
            check(module, "median", data, axis=0)
            check(module, "nanmedian", data, axis=0)
            check(module, "quantile", data, [0.1, 1], axis=0)
            check(module, "nanquantile", data, SHARES, axis=0)


def test_only_the_drop_in_narrows_a_scalar_nan():
    check(drop_in, "quantile", np.float32([1, np.nan]), np.float64(0.5))
    assert tc.quantile(np.float32([1, np.nan]), np.float64(0.5)).dtype == np.float64


def test_the_warning_names_the_callers_line():
    x = np.full((3, 2), np.nan)
    with pytest.warns(RuntimeWarning, match="All-NaN slice") as caught:
        drop_in.nanmedian(x, 0), drop_in.nanquantile(x, 0.5, 0)
    assert [warning.filename for warning in caught] == [__file__] * 4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axes_and_layout(layout):
    x = LAYOUTS[layout](with_nans(spread((5, 3, 18), "f4"), 0.02))
    for axis in (None, 0, 1, -1, (0, 1), (2, 0), (1, 2), ()):
        check(tc, "median", x, axis=axis)
        check(tc, "nanmedian", x, axis=axis, keepdims=True)
        check(tc, "quantile", x, [[0.2], [0.7]], axis=axis, keepdims=True)
        check(tc, "nanquantile", x[:2], [0.2, 0.7], axis=axis)
    long = LAYOUTS[layout](spread((3, 150, 70), "u2"))
    check(tc, "median", long)
    check(tc, "percentile", long, [1, 99], axis=(1, 2))


def test_a_broadcast_array():
    x = np.broadcast_to(spread((6, 14), "u1"), (3, 6, 14))
    for name in ("median", "sort"):
        for axis in (0, 1):
            check(tc, name, x, axis=axis)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_that_defeat_simple_pivots(cpu_backend, pattern, threads):
    for length, dtype in ((3000, "f8"), (60_000, "f4")):
        x = PATTERNS[pattern](length).astype(dtype)
        with threads(2):
            check(tc, "median", x)
            for shares in ([0, 0.01, 0.49, 0.5, 1], np.linspace(0, 1, 300)):
                assert_same_bits(tc.quantile(x, shares), np.quantile(np.sort(x), shares))


@pytest.mark.parametrize("dtype", WIDE)
def test_several_long_lines(dtype, threads):
    with threads(4):
        check(tc, "percentile", spread((270_000, 2), dtype), [5, 50], axis=0)


def test_a_sample_that_misleads():
    # Only the elements that a sample of this length reads are small.
    length = 90_000
    index = np.arange(1, 901, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (index ^ index >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    x = np.arange(1000.0, 1000 + length)
    x[np.arange(900) * 100 + ((mixed >> np.uint64(40)) * 100 >> 24).astype(int)] = np.arange(900)
    check(tc, "median", x)
    check(tc, "quantile", x, 1.0)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_the_drop_in_keeps_numpys_answers_at_the_limits(dtype):
    x = awkward((4, 200), dtype)
    # Which of two zeros NumPy picks depends on the CPU, and beside a NaN it warns of unused work.
    x[(x == 0) | np.isnan(x)] = 1
    for data in (x, x[:3], x[:2, 7]):
        for name in ("median", "nanmedian"):
            check(drop_in, name, data, axis=0)
        check(drop_in, "quantile", data, SHARES, axis=0)
        check(drop_in, "quantile", data, 0.5, axis=0)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_nothing_overflows_on_the_way_and_quantiles_never_decrease(dtype):
    info = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    low, high = (Fraction(np.array(end, dtype).item()) for end in (info.min, info.max))
    got = tc.quantile(np.array([info.max, info.min], dtype), [0.25, 0.5, 1])
    exact = [float(low + (high - low) * share) for share in map(Fraction, (0.25, 0.5, 1))]
    np.testing.assert_allclose(got, exact, rtol=1e-15, atol=0.5 * (dtype == "i8"))
    assert tc.median(np.full(2, info.max, dtype)) == float(high)
    if dtype[0] != "f":
        near = info.max - np.random.default_rng(0).integers(0, min(info.max, 5000), (2, 500), dtype)
        assert (np.diff(tc.quantile(near, np.linspace(0, 1, 101), axis=0), axis=0) >= 0).all()


def test_infinities_and_negative_zeros():
    zeros = [-0.0 if NUMPY < "2.6.0" else 0.0] * 4  # later versions give the ends another sign
    for x in ([1, np.inf], [-np.inf, np.inf], [np.inf] * 3, [-np.inf, 1, 2, 3, np.inf], zeros):
        check(tc, "median", x)
        for method in METHODS:
            check(tc, "quantile", x, SHARES, method=method)
    with np.errstate(invalid="raise"):
        assert np.isnan(tc.median([1, np.nan]))
        with pytest.raises(FloatingPointError):
            tc.median([-np.inf, np.inf])


def test_out_may_overlap_the_input():
    x = spread((5, 40), "f8")
    expected = np.median(x, axis=0)
    out = x[2]
    assert tc.median(x, axis=0, out=out) is out
    assert_same_bits(out, expected)
    check(tc, "quantile", x, [0.5], axis=1, out=np.empty((1, 5), "f4"))


def test_an_empty_line_gives_nan_in_silence():
    assert_same_bits(tc.median(np.empty((0, 2), "f4"), axis=0), np.full(2, np.nan, "f4"))
    assert_same_bits(tc.nanquantile(np.empty((0, 2)), [0.5], axis=0), np.full((1, 2), np.nan))
    check(drop_in, "median", [])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda: tc.quantile([1], [0.5, 1.5]),
            tc.InvalidInputError,
            r"q must be .*\[0, 1\], got 1.5",
        ),
        (lambda: tc.percentile([1], np.nan), tc.InvalidInputError, r"\[0, 100\], got nan"),
        (
            lambda: tc.quantile([1], 0.5, method="mid"),
            tc.InvalidInputError,
            "method must be one of",
        ),
        (lambda: tc.quantile(np.ones((1,) * 64), [0.5], ()), ValueError, "dimension"),
        (lambda: tc.median([1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: tc.median([[1]], 0, np.empty(2)), tc.ShapeError, "out has shape"),
        (lambda: tc.quantile([1], np.ma.masked_less([0, 1], 1)), TypeError, "masked array"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_discrete_methods_keep_the_dtype():
    for method in METHODS:
        kept = np.quantile(np.int8([1, 2]), 0.5, method=method).dtype == np.int8
        assert kept == (method in DISCRETE)
