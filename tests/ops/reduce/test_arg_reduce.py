"""argmin and argmax along rows of bools and narrow integers."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce.functions import each, each_dtype, named

NARROW = ["i1", "u1", "i2", "u2"]
searches = each(named("argmin argmax"))


def assert_finds(f, x, axis):
    np.testing.assert_array_equal(f(x, axis), f.reference(x, axis), strict=True)


@searches
@each_dtype(NARROW)
@pytest.mark.parametrize("n", [31, 32, 63, 64, 65, 139, 300])
def test_first_of_equals_at_every_place(f, n, dtype, backend):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    middle = (low + high) // 2
    for a, b in [(low, low + 1), (middle, middle + 1), (high - 1, high), (low, high)]:
        for chosen in (np.eye(n, dtype=bool), np.tri(n, dtype=bool).T):
            assert_finds(f, np.where(chosen, a, b).astype(dtype), 1)
            assert_finds(f, np.where(chosen, b, a).astype(dtype), 1)


@searches
@each_dtype([*NARROW, ">i2"])
def test_random_and_sorted_rows(f, dtype, backend, threads):
    x = np.random.default_rng(0).integers(-(2**15), 2**15, (3, 200, 701)).astype(dtype)
    with threads(3):
        for view in (x, np.sort(x), x // 3, x[..., None], x[:, ::-1]):
            for axis in (None, 1, 2):
                assert_finds(f, view, axis)


@pytest.mark.parametrize("n", [64, 139, 1000])
def test_any_byte_but_zero_is_true(n, backend):
    rng = np.random.default_rng(n)
    for share_of_zeros in (0, 0.01, 0.99, 1):
        raw = rng.integers(1, 256, (50, n), np.uint8) * (rng.random((50, n)) >= share_of_zeros)
        assert (tc.argmax(raw.view(bool), 1) == (raw != 0).argmax(1)).all()
        assert (tc.argmin(raw.view(bool), 1) == (raw != 0).argmin(1)).all()


@pytest.mark.parametrize(
    "out", [np.zeros(5, np.intp), np.zeros(10, np.intp)[::-2], np.zeros(5, ">i8")]
)
def test_out(out):
    assert tc.argmax(np.eye(5, 100, 70, np.uint8), 1, out) is out
    assert out.tolist() == [70, 71, 72, 73, 74]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [1031, 140_003])
def test_long_rows_of_reals(dtype, length, cpu_backend, threads):
    rows = np.random.default_rng(length).integers(-500, 500, (9, length)).astype(dtype)
    rows[0], rows[1], rows[2] = np.arange(length), -np.inf, np.resize([0.0, -0.0], length)
    rows[3, -1], rows[4, 5], rows[5, length // 3 :: 999] = np.nan, np.nan, np.nan
    rows[6, 0], rows[6, -3], rows[7, -1], rows[7, -2] = np.inf, np.nan, 600, -600
    with threads(3):
        for name in ("argmin", "argmax"):
            wanted = getattr(np, name)(rows, 1).tolist()
            assert getattr(tc, name)(rows, 1).tolist() == wanted
            assert [getattr(tc, name)(row) for row in rows] == wanted
