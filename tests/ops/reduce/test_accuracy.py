"""Results on hard data, down each traversal, against exact arithmetic."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data, exact
from tests.ops.reduce.functions import FUNCTIONS, INTEGERS, each, each_dtype, named
from tests.support.bits import assert_same_bits

ROUNDED = [f for f in FUNCTIONS if exact.rounds(f)]
CHOOSERS = [f for f in FUNCTIONS if not exact.rounds(f)]


def shapes_for(f):
    return [(shape, axis) for shape, axis in data.SHAPES if f.takes(len(shape), axis)]


@each_dtype()
@each(ROUNDED)
def test_within_the_bound(f, dtype):
    faults = {}
    for shape, axis in shapes_for(f):
        limits = exact.hard_limits(f, data.split(shape, axis)[3], dtype)
        for x, kinds in data.hard_arrays(shape, axis, dtype):
            low, high = limits[:, kinds]
            for backend in tc.available_backends():
                with tc.use_backend(backend):
                    got = data.by_row(f, f(x, axis), shape, axis)
                assert (got.dtype, got.shape) == (dtype, low.shape)
                wrong = exact.outside(got, low, high)
                for row in np.flatnonzero(wrong.any(axis=1)):
                    at = row, wrong[row].argmax()
                    faults.setdefault(
                        data.KINDS[kinds[row]],
                        f"{shape}, {axis}, {backend}: {got[at]} not in {low[at]}..{high[at]}",
                    )
    assert not faults, "\n".join(f"{kind}: {text}" for kind, text in faults.items())


@each_dtype()
@each(CHOOSERS)
def test_choices_are_numpys(f, dtype, backend):
    for shape, axis in shapes_for(f):
        for x, _ in data.hard_arrays(shape, axis, dtype):
            assert_same_bits(f(x, axis), f.reference(x, axis), note=f"{shape} along {axis}")


@each_dtype(INTEGERS)
@each([*CHOOSERS, *named("sum nansum prod cumsum dot")])
def test_integers_are_exact_and_wrap(f, dtype):
    for seed, (shape, axis) in enumerate(shapes_for(f)):
        x = data.ordinary(shape, dtype, seed)
        expected = np.asarray(f.reference(x, axis))
        for backend in tc.available_backends():
            with tc.use_backend(backend):
                assert_same_bits(f(x, axis), expected, note=f"{shape} along {axis} on {backend}")


@each_dtype(["i1", "u1", "i2", "u2", ">i2"])
@each(named("min max nanmin nanmax minmax"))
def test_extremes_of_integers_that_share_a_lane(f, dtype, cpu_backend):
    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    middle = (info.min + info.max + 1) // 2  # where the top bit changes
    for shape, axis in shapes_for(f):
        for centre in (info.min, middle, info.max):
            # Long tails leave each extreme in few places.
            spread = rng.laplace(centre, info.max / 40, shape)
            x = spread.clip(info.min, info.max).astype(dtype)
            for view in (x, x[..., ::-1]):
                expected = np.asarray(f.reference(view.astype(np.int64), axis), dtype.char)
                assert_same_bits(f(view, axis), expected, note=f"{shape} along {axis}")


@each_dtype(INTEGERS)
@each(named("mean var std norm_1 norm_2 norm_inf zscore normalize_2 minmax_normalize"))
def test_statistics_of_integers_do_not_wrap(f, dtype, backend):
    x = data.ordinary((3, 100), dtype, 1)
    low, high = np.stack([exact.limits(f, row) for row in x.astype(np.float64)], axis=1)
    assert not exact.outside(data.by_row(f, f(x, 1), x.shape, 1), low, high).any()


@each_dtype()
@each(named("var std nanvar nanstd"))
def test_spread_of_a_constant_is_exactly_zero(f, dtype, backend):
    info = np.finfo(dtype)
    values = np.array(
        [0.1, -1e10 / 3, info.max, info.min, info.tiny, info.smallest_subnormal], dtype
    )
    for shape, axis in shapes_for(f):
        _, _, count, n = data.split(shape, axis)
        x = data.arrange(np.resize(values, count).repeat(n), shape, axis)
        got = f(x, axis)
        assert_same_bits(got, np.zeros_like(got), note=f"{shape} along {axis}")


@each_dtype()
@pytest.mark.parametrize("n", [2, 17, 100, 2049])
def test_minmax_normalize_reaches_both_ends(n, dtype, backend):
    x = data.ordinary((67, n), dtype)
    for got in (tc.minmax_normalize(x), tc.minmax_normalize(x.T.copy(), 0).T):
        assert (got.min(axis=1) == 0).all()
        assert (got.max(axis=1) == 1).all()
