"""`where` and `initial` in reductions, against NumPy's."""

import tracemalloc
import warnings

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, steps

WITH_INITIAL = ("sum", "nansum", "prod", "min", "max", "nanmin", "nanmax")
NAMES = (*WITH_INITIAL, "mean", "nanmean", "var", "std", "nanvar", "nanstd", "any", "all")
# Each traversal, with and without a tail.
SHAPES = [(16,), (5001,), (70, 131), (300, 3), (40, 9), (5, 37, 4)]


def sample(shape, dtype="d"):
    rng = np.random.default_rng(6)
    values = (
        rng.uniform(0.99, 1.01, shape) if np.dtype(dtype).kind == "f" else rng.integers(0, 4, shape)
    )
    return values.astype(dtype), rng.random(shape) < 0.7


def check(name, a, **options):
    if name in WITH_INITIAL:
        options.setdefault("initial", 1)
    with watching() as watcher:
        result = getattr(tc, name)(a, **options)
    assert name not in dict(watcher.fallbacks)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        like = getattr(np, name)(a, **options)
        wanted = getattr(np, name)(a.astype("d"), **options) if a.dtype.kind == "f" else like
    assert (type(result), result.dtype, steps(result)) == (type(like), like.dtype, steps(like))
    if result.dtype.kind == "f":
        np.testing.assert_allclose(result, wanted, 200 * np.finfo(result.dtype).eps, 1e-7)
    else:
        np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize("name", NAMES)
def test_every_axis(name):
    for shape in SHAPES:
        a, mask = sample(shape)
        for axis in (None, *range(len(shape)), (0, -1)[: len(shape)]):
            check(name, a, axis=axis, where=mask)
        check(name, a, axis=0, where=mask[0], keepdims=True)


@pytest.mark.parametrize("dtype", "?bBhHiIlLef")
def test_every_dtype(dtype):
    a, mask = sample((50, 70), dtype)
    for name in NAMES:
        check(name, a, axis=0, where=mask)
    check("max", a, axis=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a, mask = sample((40, 5, 70), "f")
    for axis in (0, 1, 2, None):
        check("sum", LAYOUTS[layout](a), axis=axis, where=LAYOUTS[layout](mask))
        check("max", a, axis=axis, where=LAYOUTS[layout](mask))


def test_a_sum_has_the_bits_of_one_over_zeros(cpu_backend, threads):
    for shape in [*SHAPES, (200_001,)]:
        a, mask = sample(shape, "f")
        for axis in (0, -1):
            wanted = tc.sum(np.where(mask, a, 0), axis)
            with threads(3):
                np.testing.assert_array_equal(tc.sum(a, axis, where=mask), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_only_what_is_selected_counts(name):
    a, mask = sample((60, 6))
    a[~mask] = np.resize([np.nan, np.inf, -1e308], (~mask).sum())
    a[3, 1:3], mask[3, 1:3], mask[:, 4] = (np.nan, np.inf), True, False
    check(name, a, axis=0, where=mask)


def test_a_mean_fits_where_its_sum_does_not():
    assert tc.mean(np.float32([3e38, 3e38, 0]), where=[True, True, False]) == np.float32(3e38)


def test_out_dtype_and_ddof():
    a, mask = sample((9, 4), "f")
    out = np.empty(4)
    assert tc.sum(a, 0, out=out, where=mask, initial=2.5) is out
    np.testing.assert_allclose(out, np.sum(a, 0, "d", where=mask, initial=2.5), 1e-15)
    check("mean", a, dtype=np.float64, where=mask)
    check("var", a, ddof=1, axis=1, where=mask)
    check("sum", a, where=False)


def test_a_given_mean_that_is_the_mean_needs_no_fallback():
    a, mask = sample((9, 4))
    check("std", a, axis=0, where=mask, mean=tc.mean(a, 0, keepdims=True, where=mask))


def test_no_copy_of_the_whole():
    a, mask = sample(1 << 20)
    tracemalloc.start()
    tc.std(a, where=mask)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.size // 2


def test_nothing_is_read_beyond_the_arrays(cpu_backend):
    values, masks = GuardedPage(), GuardedPage()
    a, mask = sample(111)
    a, mask = values.holding(a, "end"), masks.holding(mask, "end")
    for shape, axis in (((111,), 0), ((3, 37), 0), ((3, 37), 1), ((37, 3), 0)):
        check("sum", a.reshape(shape), axis=axis, where=mask.reshape(shape))


@pytest.mark.parametrize(
    ("name", "a", "options"),
    [
        ("mean", [1.0, 2.0], {"where": [False, False]}),
        ("nanmean", [1.0, np.nan], {"where": [False, True]}),
        ("var", [1.0, 2.0, 4.0], {"where": [True, True, False], "ddof": 2}),
        ("std", [1.0, 2.0], {"where": [True, False], "ddof": 1}),
        ("sum", [1e308, 1.0], {"initial": 1e308}),
        ("sum", [np.inf, -np.inf, 1.0], {"where": [True, True, False]}),
        ("sum", [np.inf, -np.inf], {"where": [True, False]}),
        ("sum", [1, 2], {"initial": 0.5}),
        ("nanmax", [np.nan, np.nan], {"initial": 3}),
        ("max", np.float32([1]), {"initial": 1e300}),
        ("max", [], {"initial": 3}),
        ("sum", [-0.0], {"initial": -0.0}),
        ("var", [1.0, 3.0], {"mean": np.array([0.0])}),
    ],
)
def test_the_drop_in_warns_as_numpy_does(name, a, options):
    ours, theirs = (outcome_of(getattr(m, name), np.array(a), **options) for m in (drop_in, np))
    np.testing.assert_equal(ours, theirs)


def test_errors():
    with pytest.raises(ValueError, match="initial"):
        tc.max(np.ones(3), where=np.ones(3, bool))
    with pytest.raises(ValueError, match="broadcast"):
        tc.sum(np.ones(3), where=np.ones(4, bool))
    with pytest.raises(OverflowError):
        tc.max(np.ones(3, np.int8), initial=300)


def test_an_inner_product_of_bools_is_a_masked_any():
    a = np.arange(9000) % 2 == 0
    b = ~a
    assert tc.dot(a, b) is np.False_
    for place in (8000, 4):
        b[place] = True
        assert tc.dot(a, b) is tc.dot(a[::2], b[::2]) is np.True_
