"""Masks and index arrays in accelerated code."""

import operator

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.indexing.random_subscripts import NATIVE, SHAPES, Dice, assert_like
from tests.support.bits import assert_same_bits
from trueno_cy._compiler import observing


class SubscriptsLeftToNumpy(observing.Listener):
    count = 0

    def note_call(self, place, callee):
        self.count += callee is operator.getitem

    def note_break(self, place, step):
        self.count += step.function in (operator.getitem, operator.setitem)


# A subscript alone might be a list's, so each of these also calls NumPy.
def get(a, key):
    return np.asarray(a)[key]


def put(a, key, values):
    np.asarray(a)[key] = values


def increase(a, key, values):
    a[key] += values


def test_random_keys(threads):
    dice, listener = Dice(0), SubscriptsLeftToNumpy()
    for trial in range(400):
        dtype = dice.pick(["f8", "f8", "f4", "i2", "u1", "c16"])
        a = dice.laid_out(dice.values(dice.pick(SHAPES), dtype), NATIVE)
        key = dice.key(a.shape)
        values, write = dice.source_for(a[key].shape, dtype)[()], dice.pick([put, put, increase])
        expected = a.copy()
        write(expected, key, values)
        with threads(1 + trial % 3), observing.listening(listener):
            assert_like(tc.fuse(get)(a, key), a[key], note=f"trial {trial}")
            tc.fuse(write)(a, key, values)
        assert_same_bits(a, expected, note=f"trial {trial}")
    assert 0 < listener.count < 80


def as_written(f, solid, i, j):
    f = f * 2
    f[:, solid] = f[:, solid][[2, 0, 1]]
    f[0, i, j] += f[1][i, j]
    f[..., j] = 0.5
    f[f[:, 0, 0] > 0] = 3
    kept = f.compress(solid[0], axis=2), np.compress(solid[0], f, 2), f.take(i, 1)
    return f, f[:, i], f[1:, i[:, None], j], kept, solid.nonzero(), np.where(solid)


def test_the_subscripts_of_real_programs():
    dice, listener = Dice(1), SubscriptsLeftToNumpy()
    inputs = dice.values((3, 60, 50), "f8"), dice.rng.random((60, 50)) < 0.3
    inputs += dice.rng.integers(-50, 50, 30), dice.rng.integers(-50, 50, 30)
    assert_like(tc.fuse(as_written)(*inputs), as_written(*inputs))
    with observing.listening(listener):
        assert_like(tc.fuse(as_written)(*inputs), as_written(*inputs))
    assert listener.count == 0


@pytest.mark.parametrize("key", [[0, 9], (0, [4]), np.ones(2, bool), ([0, 1], [0, 1, 2]), [0.5]])
def test_a_wrong_key_raises_numpys_error_and_writes_nothing(key):
    a = np.zeros((3, 4))
    with pytest.raises(IndexError) as theirs:
        a[key] = 1
    for function, rest in ((get, ()), (put, (1,)), (increase, (1,))):
        with pytest.raises(IndexError) as ours:
            tc.fuse(function)(a, key, *rest)
        assert str(ours.value) == str(theirs.value)
    assert not a.any()


def test_a_source_or_a_key_that_overlaps_the_target():
    for arguments in (
        lambda a: (a > 9, a[:90]),
        lambda a: (a[::-1], 7),
        lambda a: (a + 0, a[::-1]),
    ):
        got, expected = np.arange(100), np.arange(100)
        put(expected, *arguments(expected))
        tc.fuse(put)(got, *arguments(got))
        assert_same_bits(got, expected)
