"""`round` against NumPy's, bit for bit."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS

DECIMALS = [*range(-25, 26), 38, 39, -39, 100, 308, 309, -308, -309, 1000]


def numbers(dtype):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind in "iu":
        info = np.iinfo(dtype)
        spread = rng.integers(info.min, info.max, 300, dtype) >> rng.integers(
            0, info.bits, 300, dtype
        )
        return np.append(spread, np.array([info.min, info.max, 5, 15, 25], dtype))
    special = [0, -0.0, np.inf, -np.inf, np.nan, 1e-320, 1e-44, 3e38, 1e308]
    spread = rng.standard_normal(300) * 10.0 ** rng.integers(-30, 30, 300)
    with np.errstate(all="ignore"):
        return np.concatenate([spread, np.arange(-99, 99) / 8, special]).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_results_for_every_number_of_decimals(cpu_backend, dtype):
    for x in (numbers(dtype), numbers(dtype)[200:300] // 2):
        for decimals in DECIMALS:
            with np.errstate(all="ignore"):
                expected = np.round(x, decimals)
            assert_same_bits(tc.round(x, decimals), expected, (x,), f"{decimals} decimals")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16", "i1", "i8"])
def test_the_drop_in_warns_as_numpy_does(dtype):
    for decimals in (-309, -30, -2, 0, 3, 30, 39, 300):
        x = numbers(dtype)
        got, warned = outcome_of(drop_in.around, x, decimals)
        expected, due = outcome_of(np.round, x, decimals)
        assert_same_bits(got, expected)
        assert warned == due


def test_an_overflow_in_any_thread_obeys_errstate(threads):
    x = np.ones(300_000)
    x[200_000] = 1e308
    for out in (None, x):
        overflow = pytest.raises(FloatingPointError, match="overflow encountered in multiply")
        with threads(3), np.errstate(over="raise"), overflow:
            tc.round(x, 2, out)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("decimals", [-1, 0, 2])
def test_layouts(layout, dtype, decimals):
    x = LAYOUTS[layout]((np.arange(1200).reshape(4, 30, 10) * 1.2345).astype(dtype))
    got, expected = tc.round(x, decimals), np.round(x, decimals)
    np.testing.assert_array_equal(got, expected, strict=True)
    assert not np.shares_memory(got, x)
    assert expected is x or got.strides == expected.strides


@pytest.mark.parametrize("a", [2.675, 1250, np.float32(2.675), np.array(15.55), [1.25, 35], []])
@pytest.mark.parametrize("decimals", [-1, 0, 1, np.int8(1)])
def test_scalars_and_lists(a, decimals):
    got, expected = tc.round(a, decimals=decimals), np.round(a, decimals=decimals)
    assert type(got) is type(expected)
    assert_same_bits(got, expected)


@pytest.mark.parametrize("dtypes", ["f8 f8", "f8 f4", "i4 i4", "i4 f8"])
def test_out(dtypes):
    x, out = ((np.arange(3000) * 1.2345).astype(dtype) for dtype in dtypes.split())
    expected = np.round(x, 2, out.copy())
    assert tc.round(x, 2, out) is out
    assert_same_bits(out, expected)
    expected = np.round(x[:-1].copy(), 1)
    assert_same_bits(tc.round(x[:-1], 1, out=x[1:]), expected)


def test_mistakes():
    with pytest.raises(TypeError, match=r"decimals must be an integer, got 1\.5"):
        tc.round([1.0], 1.5)
    with pytest.raises(tc.ShapeError, match="out"):
        tc.round([1.0], 1, np.empty(2))


def test_other_array_types_keep_their_own_round():
    da = pytest.importorskip("dask.array")
    masked = tc.round(np.ma.array([1.26, 2.0], mask=[0, 1]), 1)
    assert masked.tolist() == [1.3, None]
    assert tc.round(da.from_array(np.array([1.26, 2.0]), 1), 1).compute().tolist() == [1.3, 2]
