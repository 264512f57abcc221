"""`ufunc.at` gives NumPy's bits, on any number of threads."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.ops.indexing.random_subscripts import NATIVE, SHAPES, Dice
from tests.support.bits import assert_same_bits
from trueno_cy._ops.indexing.subscripts import at

UFUNCS = [np.add, np.subtract, np.multiply, np.maximum, np.minimum]


def check(ufunc, a, key, b):
    """Return whether our kernels took the call."""
    before, expected = a.copy(), a.copy()
    with np.errstate(all="ignore"):
        # NumPy 2.4 reads beyond some values that it should broadcast.
        ufunc.at(expected, key, np.broadcast_to(b, a[key].shape).copy())
    is_done = at(ufunc, a, key, b) is not None
    assert_same_bits(a, expected if is_done else before)
    return is_done


def test_random_keys(cpu_backend, threads):
    dice, done = Dice(0), 0
    for trial in range(150):
        dtype = dice.pick(["f8", "f8", "f4", "i8", "u4", "i2", "u1", "i1"])
        a = dice.laid_out(dice.values(dice.pick(SHAPES), dtype), NATIVE)
        key = dice.key(a.shape)
        with threads(1 + trial % 3):
            done += check(dice.pick(UFUNCS), a, key, dice.source_for(a[key].shape, dtype))
    assert done > 135


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((50,), 0, 70_000), ((90, 3), 0, 30_000), ((300, 70), 0, 2000), ((40, 9), 1, 3000)],
)
def test_repeated_indices_add_in_order(threads, shape, axis, count):
    dice = Dice(1)
    key = (slice(None),) * axis + (dice.indices(shape[axis], count),)
    b = dice.values(np.empty(shape)[key].shape, "f4")
    for number in (1, 2, 5):
        with threads(number):
            assert check(np.add, np.zeros(shape, "f4"), key, b)


@pytest.mark.parametrize(
    ("dtype", "b"),
    [
        ("f4", 2**-24 + 2**-50),
        ("f4", np.full(3, 2**-24 + 2**-50)),
        ("f4", 2**25 + 1),
        ("f8", np.array([1, 2, 3], ">i2")),
        ("u1", 300),
        ("u1", -3),
        ("i4", np.array([2**40 + 1, -5, 7])),
        ("i8", True),
    ],
)
def test_values_of_another_dtype(dtype, b):
    for ufunc in UFUNCS:
        assert check(ufunc, np.ones(4, dtype), [0, 2, 0], b) or ufunc in (np.maximum, np.minimum)


def test_bools_and_special_values(cpu_backend):
    for ufunc in (np.add, np.multiply, np.maximum, np.minimum):
        assert check(
            ufunc, np.array([0, 0, 1, 1], bool), np.arange(4), np.array([0, 1, 0, 1], bool)
        )
    values = np.array([np.nan, np.inf, -np.inf, 0, 1])
    for ufunc in UFUNCS:
        a, b = np.repeat(values, 5), np.tile(values, 5)
        assert check(ufunc, a.copy(), np.arange(25), b)
        assert check(ufunc, a[None].copy(), [0], b)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_sums(dtype):
    values = (np.arange(6).reshape(3, 2) / 3 * (1 + 2j)).astype(dtype)
    for ufunc in (np.add, np.subtract):
        for b in (values, values[0], values[0, 1], np.float32(0.1), values.real):
            assert check(ufunc, np.ones((4, 2), dtype), [0, 2, 0], b)
    assert not check(np.multiply, np.ones((4, 2), dtype), [0, 2, 0], values)


def scatter(module, a, b):
    return module.add.at(a, [0, 0], b)


@pytest.mark.parametrize(("shape", "b"), [(2, 1e308), ((2, 2), 1e308), (2, np.longdouble(1e308))])
def test_warnings(shape, b):
    with pytest.warns(RuntimeWarning, match="overflow") as theirs:
        scatter(np, np.ones(shape), b)
    for function, module in ((scatter, drop_in), (tc.fuse(scatter), np)):
        with pytest.warns(RuntimeWarning) as ours:
            assert function(module, np.ones(shape), b) is None
        assert [(x.filename, x.lineno) for x in ours] == [(x.filename, x.lineno) for x in theirs]
    assert scatter(tc, np.ones(shape), b) is None
    with np.errstate(all="raise"):
        tc.maximum.at(np.ones(2), [0], np.nan)
        with pytest.raises(FloatingPointError, match="overflow"):
            scatter(tc, np.ones(shape), b)


@pytest.mark.parametrize(
    ("function", "module"), [(scatter, tc), (scatter, drop_in), (tc.fuse(scatter), np)]
)
def test_each_way_in_adds_once(function, module):
    for dtype in ("f8", "O"):
        a = np.zeros(2, dtype)
        function(module, a, 1)
        with watching() as watcher:
            function(module, a, 1)
        assert a.tolist() == [4, 0]
        assert dtype == "O" or watcher.fallbacks == []
        assert dtype == "O" or module is tc or watcher.kernels.total() == 1
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        module.subtract.at(a := np.zeros(2), [0, 2], 1)
    assert not a.any()


def test_what_is_left_to_numpy_writes_nothing(threads):
    a, indices = np.arange(10), np.arange(70_000) % 10
    indices[-1] = 10
    with threads(3):
        assert at(np.add, a, indices, 1) is None
        assert at(np.add, a[::-1], indices, 1) is None
    assert at(np.add, a, [1, 2], 0.5) is None
    assert at(np.add, a, [1, 2], [1, 2, 3]) is None
    assert at(np.add, a, [1, 2], a[:2]) is None
    assert at(np.add, a, a[:3], 1) is None
    assert at(np.divide, a, [1], 1) is None
    assert a.tolist() == list(range(10))
