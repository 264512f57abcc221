"""Moving windows, against NumPy's reductions of each window in extended precision."""

import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import trueno_cy as tc
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS

NAMES = ("sum", "mean", "var", "std", "min", "max")
REALS = (np.float32, np.float64)


def move(name, *arguments, **keywords):
    return getattr(tc, f"move_{name}")(*arguments, **keywords)


def expected(name, a, window, min_count=None, axis=-1, places=slice(None), **ddof):
    wide = np.moveaxis(np.asarray(a, np.longdouble), axis, -1)
    padded = np.pad(wide, [(0, 0)] * (a.ndim - 1) + [(window - 1, 0)], constant_values=np.nan)
    windows = sliding_window_view(padded, window, -1)[..., places, :]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        values = getattr(np, "nan" + name)(windows, -1, **ddof)
    enough = (windows == windows).sum(-1) >= (min_count or window)
    return np.moveaxis(np.where(enough, values, np.nan), -1, axis)


def check(name, a, window, min_count=None, axis=-1, places=slice(None), **ddof):
    """Sums of both signs cancel, so callers give positive data."""
    result = move(name, a, window, min_count, axis, **ddof)
    wanted = expected(name, a, window, min_count, axis, places, **ddof)
    assert result.shape == a.shape
    assert result.dtype == (a.dtype if a.dtype.kind == "f" else np.float64)
    info = np.finfo(result.dtype)
    with np.errstate(all="ignore"):
        wanted = wanted.astype(result.dtype)
    np.testing.assert_allclose(
        np.moveaxis(np.moveaxis(result, axis, -1)[..., places], -1, axis),
        wanted,
        rtol=0 if name in ("min", "max") else (1 if info.bits == 16 else 32) * info.eps,
        atol=info.smallest_subnormal,
    )


def series(shape, dtype=np.float64, gaps=0.0):
    rng = np.random.default_rng(1)
    return np.where(rng.random(shape) < gaps, np.nan, 1 + rng.random(shape)).astype(dtype)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", REALS)
def test_every_kind_of_window(name, dtype):
    a = series(1500, dtype, 0.2)
    a[300:640] = np.nan
    for window in (1, 2, 7, 128, 129, 331, 1499):
        check(name, a, window, max(window // 3, 1), places=slice(None, None, 1 + window // 30))
    check(name, a[:16], 16, 1)
    check(name, a[:200], 3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(150, 37), (400, 3), (2500, 5), (3, 140, 5), (7, 700)])
def test_every_axis_gives_the_bits_of_a_single_series(name, shape):
    a = series(shape, np.float32, 0.1)
    for axis, length in enumerate(shape):
        for window in {min(length, 4), min(length, 133)}:
            alone = np.apply_along_axis(lambda x, w=window: move(name, x, w, 1), axis, a)
            np.testing.assert_array_equal(move(name, a, window, 1, axis), alone)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(70_001,), (700, 90)])
def test_same_bits_on_every_backend_and_thread_count(name, shape, threads):
    a = series(shape, gaps=0.1)
    a.flat[::5003] = 1e200
    for window in (5, 650):
        first = move(name, a, window, 2, 0)
        for count, backend in enumerate(CPU_BACKENDS, 2):
            with threads(count), tc.use_backend(backend):
                result = move(name, a, window, 2, 0)
            np.testing.assert_allclose(result, first, rtol=1e-14 if backend == "sse2" else 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a = series((3, 150, 21), np.float32, 0.1)
    for axis, window in ((0, 2), (1, 6), (1, 140), (2, 4)):
        result = tc.move_std(LAYOUTS[layout](a), window, 1, axis)
        np.testing.assert_array_equal(result, tc.move_std(a, window, 1, axis))


@pytest.mark.parametrize("dtype", "?bBhHiIlLe")
def test_other_dtypes(dtype):
    a = np.random.default_rng(2).integers(0, 100, (160, 19)).astype(dtype)
    for name in NAMES:
        check(name, a, 5, axis=0)
        check(name, a.ravel(), 150, places=slice(None, None, 97))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("window", [4, 200])
def test_an_element_that_has_left_leaves_no_trace(name, dtype, window):
    a = series(700, dtype)
    clean = move(name, a, window)
    for intruder in (1e30, np.inf, -np.inf, np.nan):
        a[250] = intruder
        result = move(name, a, window)
        np.testing.assert_array_equal(result[:250], clean[:250])
        np.testing.assert_array_equal(result[250 + window :], clean[250 + window :])
        check(name, a, window, places=slice(250, 250 + window, 3))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("window", [3, 128, 300])
def test_a_constant_window_has_no_variance(dtype, window):
    for level in (0.1, 1e9 + 0.3, np.finfo(dtype).max):
        a = np.concatenate([series(77, dtype), np.full(600, level, dtype)])
        a[400] = np.nan
        assert not tc.move_var(a, window, 2)[76 + window :].any()
        check("mean", a, window, 2, places=slice(None, None, 13))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("window", [9, 128, 500])
def test_spreads_at_any_mean_and_scale(dtype, window):
    a, info, places = series(900, dtype), np.finfo(dtype), slice(None, None, 7)
    far = a + dtype(0.01 / info.eps)
    np.testing.assert_allclose(
        tc.move_var(far, window)[places],
        expected("var", far - far[0], window, places=places).astype(dtype),
        rtol=32 * info.eps,
    )
    for scale in (info.max / 4, info.tiny * 1e6, np.sqrt(info.max) / 2):
        check("std", a * scale, window, places=places)
    check("var", a * np.sqrt(info.max), window, places=places)


def test_a_very_long_window_stays_accurate():
    for a in (np.full(300_000, 0.1, np.float32), series(300_000, np.float32)):
        for name in ("sum", "var"):
            check(name, a, 100_003, 1, places=slice(None, None, 74_999))


def test_degrees_of_freedom():
    a = series(60, gaps=0.4)
    for ddof in (1, 2, 0.5):
        check("var", a, 4, 1, ddof=ddof)


def test_nothing_is_read_beyond_the_array():
    page = GuardedPage(2)
    for side in ("start", "end"):
        for length, window in ((3, 2), (1001, 7), (1001, 200)):
            check("max", page.holding(series(length), side), window)


def test_masked_elements_are_missing():
    result = tc.move_sum(np.ma.MaskedArray([1, 99, 3, 4], [0, 1, 0, 0]), 2, min_count=1)
    assert result.tolist() == [1, None, 3, 7]


def test_an_error_state_is_not_troubled_by_short_windows():
    with np.errstate(all="raise"):
        assert np.isnan(tc.move_mean(np.ones(3), 2)[0])


def test_an_empty_stack():
    assert tc.move_mean(np.ones((0, 5)), 2).shape == (0, 5)


def test_dask_arrays_stay_lazy():
    da = pytest.importorskip("dask.array")
    a = series((40, 6), gaps=0.1)
    lazy = tc.move_std(da.from_array(a, (7, 4)), 9, 2, axis=0, ddof=1)
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), expected("std", a, 9, 2, 0, ddof=1), rtol=1e-14)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones(3), 0), tc.InvalidInputError, "window must be from 1 to 3"),
        ((np.ones(3), 4), tc.InvalidInputError, "window must be from 1 to 3"),
        ((np.ones(3), 2**70), tc.InvalidInputError, "window must be from 1 to 3"),
        ((np.ones(3), 2.0), TypeError, "window must be an integer"),
        ((np.ones(3), 2, 3), tc.InvalidInputError, "min_count must be from 1 to 2"),
        ((np.ones(3), 2, 0), tc.InvalidInputError, "min_count must be from 1 to 2"),
        ((np.ones(3), 2, 1, 1), np.exceptions.AxisError, "axis 1"),
        ((np.ones(3), 2, 1, None), TypeError, "axis must be an integer"),
        ((np.ones(()), 1), np.exceptions.AxisError, "axis -1"),
        ((np.ones(3, complex), 2), TypeError, "a has dtype complex128"),
        ((np.ones(3), 2, 1, 0, np.nan), tc.InvalidInputError, "ddof must be finite"),
    ],
)
def test_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        tc.move_var(*arguments)
