"""Byte swaps and casts are steps of the operation's kernel, on rows of every kind."""

import numpy as np
import pytest

import trueno_cy as tc

SHAPES = [
    (5000,),
    (7, 300),
    (5, 1100),
    (900, 3),
    (40, 70),
    (300, 2, 3),
    (4, 600, 3),
    (3, 4, 260),
    (50, 2, 2, 3, 2),
    (2,) * 11,
]
DTYPES = ["<f8", ">f8", "<f4", ">f4", "<f2", "<i2", ">i4", "u1"]


def operand(rng, shape, dtype, may_broadcast=True):
    """Small whole numbers, with each axis whole, stepped, reversed, cut short or broadcast."""
    kinds = rng.choice(5 if may_broadcast else 4, len(shape)) * (rng.random(len(shape)) < 0.6)
    lengths = [(n, 2 * n, n, n + 1, 1)[kind] for n, kind in zip(shape, kinds, strict=True)]
    steps = [(1, 2, -1, 1, 1)[kind] for kind in kinds]
    array = rng.integers(0, 100, lengths).astype(dtype)[tuple(slice(None, None, s) for s in steps)]
    return array[tuple(slice(n) for n in shape)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_any_mix_of_layouts_and_dtypes(shape, threads):
    rng = np.random.default_rng(len(shape) + shape[0])
    for trial in range(40):
        a, b = operand(rng, shape, rng.choice(DTYPES)), operand(rng, shape, rng.choice(DTYPES[:4]))
        out = operand(rng, shape, rng.choice(DTYPES[:4]), may_broadcast=False)
        expected = np.subtract(a, b)
        with threads(1 + trial % 3):
            np.testing.assert_array_equal(tc.subtract(a, b), expected, strict=True)
            tc.subtract(a, b, out=out)
        np.testing.assert_array_equal(out, np.broadcast_to(expected, shape))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_elements_between_the_rows_raise_nothing(shape):
    whole = np.full((*shape[:-1], shape[-1] + 1), -1.0, np.float32)
    rows = whole[..., :-1]
    rows[...] = 1
    with np.errstate(all="raise"):
        assert not tc.log(rows, dtype=np.float64).any()
        rows[(-1,) * len(shape)] = 0
        with pytest.raises(FloatingPointError, match="divide by zero encountered in log"):
            tc.log(rows, out=rows)


@pytest.mark.parametrize("shape", SHAPES[:-1], ids=str)
def test_fused_kernels_walk_the_same_layouts(shape, threads):
    def update(a, b, out):
        out[...] = (a - b) * a + 1
        return a * b, np.sum(out - a)

    rng, fused = np.random.default_rng(shape[0]), tc.fuse(update)
    for trial in range(15):
        a, b = operand(rng, shape, "f8"), operand(rng, shape, rng.choice(["f8", "f4", "i2"]))
        out, expected_out = operand(rng, shape, "f8", may_broadcast=False), np.empty(shape)
        with threads(1 + trial % 3):
            got = fused(a, b, out)
        for pair in zip((*got, out), (*update(a, b, expected_out), expected_out), strict=True):
            np.testing.assert_array_equal(*pair, strict=True)
