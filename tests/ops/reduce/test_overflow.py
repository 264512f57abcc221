"""A sum or a statistic that fits its dtype does not overflow on the way, float16 included."""

import math

import dask.array as da
import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.ops.reduce.functions import each_dtype
from tests.support.bits import assert_same_bits

# Short and long rows, and thin and wide columns.
LAYOUTS = [((8,), 0), ((1000,), 0), ((300_000,), 0), ((70, 12), 1), ((4000, 3), 0), ((128, 150), 0)]
each_layout = pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
each_total = pytest.mark.parametrize("name", ["sum", "nansum", "mean", "nanmean"])
HALVES = np.float16([270, 290] * 2000)


def on_dask(function, x, *arguments, **keywords):
    lazy = da.from_array(x, [-(-n // 3) for n in x.shape], asarray=False)
    return function(lazy, *arguments, **keywords).compute(scheduler="sync")


def along(values, shape, axis):
    return np.broadcast_to(np.expand_dims(values, tuple(range(1, len(shape) - axis))), shape).copy()


@each_dtype()
@each_layout
@pytest.mark.parametrize("name", ["mean", "nanmean"])
def test_the_mean_of_huge_numbers(backend, name, shape, axis, dtype):
    info = np.finfo(dtype)
    for value in (info.max / 300, -info.max):
        got = getattr(tc, name)(np.full(shape, value, dtype), axis)
        np.testing.assert_allclose(got / value, 1, rtol=32 * info.eps)


@each_dtype()
@each_layout
@each_total
def test_huge_terms_that_cancel(backend, name, shape, axis, dtype):
    huge, pairs = 2.0 ** (np.finfo(dtype).maxexp - 1), shape[axis] // 2
    for terms in ([huge, -huge] * pairs, [huge] * pairs + [-huge] * pairs):
        assert np.all(getattr(tc, name)(along(np.array(terms, dtype), shape, axis), axis) == 0)


@each_dtype()
@pytest.mark.parametrize("pairs", [3, 500, 150_000])
def test_an_inner_product_whose_products_cancel(backend, pairs, dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 1)
    x = np.array([huge] * pairs + [-huge] * (pairs - 1), dtype)
    y = np.full_like(x, 4)
    y[0] = 1
    assert tc.dot(x[1:], y[1:]) == 0
    assert tc.dot(x, y) == tc.dot(y, x) == huge
    assert on_dask(tc.dot, x, y) == huge
    assert tc.dot(x, x) == np.inf


@each_dtype()
@each_total
def test_a_rescued_sum_has_the_same_bits_everywhere_and_leaves_the_others_alone(
    backend, threads, name, dtype
):
    function, info = getattr(tc, name), np.finfo(dtype)
    plain = np.random.default_rng(0).uniform(-1, 1, (9001, 5)).astype(dtype)
    plain[:, 0] *= 64 * info.smallest_subnormal
    x = plain.copy()
    x[:4500, 2] = np.abs(x[:4500, 2]) * info.max
    x[4500:-1, 2] = -x[:4500, 2]
    with tc.use_backend("scalar"):
        expected = function(plain, 0)
        expected[2] = function(x, 0)[2]
    assert abs(expected[2]) <= 32 * info.eps * 4500 * info.max
    for count in (1, 3):
        with threads(count):
            assert_same_bits(function(x, 0), expected)


@pytest.mark.parametrize(
    ("terms", "total", "without_nan"),
    [
        ([3e38, 3e38], np.inf, np.inf),
        ([-3e38, -3e38, 1], -np.inf, -np.inf),
        ([3e38, 3e38, -np.inf], -np.inf, -np.inf),
        ([np.inf, 1, -np.inf], np.nan, np.nan),
        ([3e38, 3e38, np.nan, -3e38], np.nan, 3e38),
        ([3e38, 3e38, -np.nan, -3e38], np.nan, 3e38),
    ],
)
def test_what_is_truly_infinite_or_nan_stays_so(backend, terms, total, without_nan):
    x = np.float32(terms)
    for function, expected in ((tc.sum, total), (tc.nansum, without_nan)):
        assert_same_bits(function(x), np.float32(expected))
        assert_same_bits(on_dask(function, x), np.float32(expected))


@each_dtype()
@each_total
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid")
def test_huge_terms_on_every_route(name, dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 1)
    x = np.array([huge] * 65 + [-huge] * 63 + [0] * 128, dtype)
    x[0] = 0
    expected = x.dtype.type(huge / 256 if "mean" in name else huge)
    assert_same_bits(on_dask(getattr(tc, name), x), expected)
    assert_same_bits(getattr(tnp, name)(x), expected)
    assert_same_bits(tc.fuse(lambda x: getattr(np, name)(-x))(x), -expected)


@pytest.mark.parametrize(
    "name", ["mean", "nanmean", "std", "nanstd", "var", "nanvar", "linalg.norm", "max", "argmax"]
)
def test_float16_statistics_that_fit(backend, name):
    ours, theirs = (
        (tc.linalg.norm, np.linalg.norm) if "." in name else (getattr(tc, name), getattr(np, name))
    )
    for x, axis in ((HALVES, None), (np.stack([HALVES, HALVES / 2], 1), 0)):
        expected = theirs(x.astype(np.float64), axis=axis).astype(theirs(x[:2] / 8).dtype)
        assert np.all(np.isfinite(expected))
        assert_same_bits(ours(x, axis=axis), expected)
        assert_same_bits(on_dask(ours, x, axis=axis), expected)


@pytest.mark.parametrize("run", [lambda f, *arguments: f(*arguments), on_dask], ids=["", "dask"])
def test_float16_is_rounded_once(backend, run):
    ones = np.ones((5000, 2), np.float16)
    assert_same_bits(run(tc.sum, ones, 0), np.float16([5000, 5000]))
    assert_same_bits(run(tc.cumsum, ones, 0), np.cumsum(ones, 0, float).astype(np.float16))
    swing = np.float16([6e4] * 3 + [-6e4] * 3 + [1] * 3)
    for function in (tc.sum, tc.nansum):
        assert_same_bits(run(function, swing), np.float16(3))
    assert_same_bits(run(tc.cumsum, swing)[4:], np.float16([6e4, 0, 1, 2, 3]))
    assert_same_bits(run(tc.dot, swing, np.ones_like(swing)), np.float16(3))
    assert_same_bits(run(tc.prod, np.float16([512] * 3 + [1 / 512] * 3 + [3] * 3)), np.float16(27))


@pytest.mark.parametrize("name", ["sum", "cumsum", "prod"])
def test_only_an_overflow_of_the_result_is_reported(name):
    x = np.float16([6e4, 6e4])
    with pytest.warns(RuntimeWarning, match="overflow"):
        getattr(tnp, name)(x)
    with np.errstate(over="raise"):
        assert tc.sum(np.float32([3e38, 3e38, -3e38])) == np.float32(3e38)
        with pytest.raises(FloatingPointError, match="overflow"):
            getattr(tc, name)(x)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float16_into_an_out(dtype):
    for function, expected in ((tc.std, 10), (tc.nanmean, 280), (tc.var, 100)):
        assert function(HALVES, out=np.zeros((), dtype)) == expected
    assert tc.cumsum(np.ones(5000, np.float16), out=np.zeros(5000, dtype))[-1] == 5000


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
@pytest.mark.parametrize("dtype", [int, np.uint8, bool, np.float16, float])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_degrees_of_freedom_give_nan_in_any_dtype(backend, name, dtype):
    x = np.arange(3).astype(dtype)
    for ddof in (3, 5):
        assert math.isnan(getattr(tc, name)(x, ddof=ddof))
        assert math.isnan(on_dask(getattr(tc, name), x, ddof=ddof))
        assert_same_bits(getattr(tnp, name)(x, ddof=ddof), getattr(np, name)(x, ddof=ddof))


@each_dtype()
@pytest.mark.parametrize("chunks", [1, 2, (0, 3, 0, 4)], ids=str)
def test_cumsum_keeps_the_sign_of_zero_across_chunks(chunks, dtype):
    for terms in ([-0.0] * 7, [-0.0] * 4 + [0.0] + [-0.0] * 2, [-0.0, -0.0, 1, -1] + [-0.0] * 3):
        x = np.array(terms, dtype)
        assert_same_bits(tc.cumsum(da.from_array(x, (chunks,))).compute(), np.cumsum(x))
