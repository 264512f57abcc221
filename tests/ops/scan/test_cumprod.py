"""`cumprod` against NumPy's, bit for bit."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS


def factors(shape, dtype):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return np.exp(rng.uniform(-0.01, 0.01, shape)).astype(dtype)
    return (2 * rng.integers(-9, 9, shape) + 1).astype(dtype)  # odd, so no product wraps to zero


@pytest.mark.parametrize("dtype", ["f4", "f8", "?", "i1", "u2", "i4", "i8", "u8"])
def test_every_axis_backend_and_thread_count(cpu_backend, dtype, threads):
    for shape in [(), (0, 3), (17,), (7000, 3), (5, 40, 600)]:
        x = factors(shape, dtype)
        for axis in (None, *range(-1, x.ndim)):
            for count in (1, 3):
                with threads(count):
                    assert_same_bits(tc.cumprod(x, axis), np.cumprod(x, axis))


@pytest.mark.parametrize("shape", [(2, 2**21 + 5), (2, 4200, 515)])
def test_products_go_on_across_slabs(shape, threads):
    x = factors(shape, "f4")
    with threads(3):
        assert_same_bits(tc.cumprod(x, 1), np.cumprod(x, 1))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_layouts(layout, axis):
    x = LAYOUTS[layout](factors((4, 30, 10), "f8"))
    got, expected = tc.cumprod(x, axis), np.cumprod(x, axis)
    assert_same_bits(got, expected)
    assert got.strides == expected.strides


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i4", "u8", "c16", "?"])
def test_dtype_and_out(dtype):
    x = abs(factors((3, 9), "i2"))
    expected = np.cumprod(x, 1, dtype)
    assert_same_bits(tc.cumprod(x, 1, dtype), expected)
    out = np.empty((9, 3), dtype).T
    assert tc.cumprod(x, 1, dtype, out) is out
    assert_same_bits(out, expected)


def test_out_may_overlap_the_input():
    x = factors(5000, "f8")
    expected = np.cumprod(x[:-1])
    assert_same_bits(tc.cumprod(x[:-1], out=x[1:]), expected)


def test_float16_is_multiplied_in_float32():
    x = factors(500, "f2")
    assert_same_bits(tc.cumprod(x), np.cumprod(x, dtype="f4").astype("f2"))


@pytest.mark.parametrize(
    "values", [[1e200, 1e200], [1e-200, 1e-200], [np.inf, 0], [1e200, 1e200, 0], [np.nan, 2, -0.0]]
)
@pytest.mark.parametrize("repeats", [1, 20_000])
def test_the_drop_in_warns_as_numpy_does(values, repeats, threads):
    x = np.ones((repeats, len(values)))
    x[-1] = values
    with threads(3):
        got, warned = outcome_of(drop_in.cumprod, x, 1)
    expected, due = outcome_of(np.cumprod, x, 1)
    assert_same_bits(got, expected)
    assert warned == due


def test_mistakes():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="in accumulate"):
        tc.cumprod([1e200, 1e200])
    with pytest.raises(np.exceptions.AxisError):
        tc.cumprod([1.0], 1)
    for module in (tc, drop_in):
        with pytest.raises(ValueError, match="out"):
            module.cumprod([1.0], out=np.empty(()))


def test_other_array_types_keep_their_own_cumprod():
    da = pytest.importorskip("dask.array")
    assert tc.cumprod(np.ma.array([2, 3, 4], mask=[0, 1, 0])).tolist() == [2, None, 8]
    assert tc.cumprod(da.arange(1, 5, chunks=2), 0).compute().tolist() == [1, 2, 6, 24]
