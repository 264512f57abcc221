"""Seeded random arrays and advanced keys, and the comparison with NumPy that their tests share."""

import numpy as np

from tests.support.bits import assert_same_bits
from tests.support.layouts import WRITABLE, steps

NATIVE = [layout for name, layout in WRITABLE.items() if "swapped" not in name]
SHAPES = [(9,), (5, 3), (4, 6, 2), (3, 1, 4, 5), (70, 40), (3000,), (3, 1500), (50, 9, 70)]


def assert_like(got, expected, note=""):
    """The same type, bits and layout."""
    assert type(got) is type(expected), note
    if isinstance(got, tuple | list):
        assert len(got) == len(expected), note
        for ours, theirs in zip(got, expected, strict=True):
            assert_like(ours, theirs, note)
        return
    assert_same_bits(got, expected, note=note)
    assert steps(np.asarray(got)) == steps(np.asarray(expected)), note


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def laid_out(self, a, layouts=NATIVE):
        return self.pick(layouts)(a) if a.size and a.ndim and self.rng.random() < 0.4 else a

    def values(self, shape, dtype):
        return (
            np.asarray(self.rng.normal(0, 40, shape))
            .astype(int if "u" in dtype else float)
            .astype(dtype)
        )

    def mask(self, shape):
        return self.laid_out(self.rng.random(shape) < self.pick([0, 0.02, 0.5, 0.5, 0.97, 1]))

    def indices(self, length, shape):
        dtype = self.pick(["i8", "i8", "i4", "u2", ">i2"])
        low = 0 if "u" in dtype else -length
        return self.laid_out(self.rng.integers(low, length, shape).astype(dtype))

    def key(self, shape):
        """Return a valid key with at least one array."""
        picks = self.pick(
            [(1,), (4,), (4,), (3, 2), (40,), (1100,) if np.prod(shape) < 5e3 else (7,)]
        )
        arrays = self.rng.random(len(shape)) < 0.3
        arrays[self.rng.integers(len(shape))] = True
        uses_mask, key, axis = self.rng.random() < 0.4, [], 0
        while axis < len(shape):
            length, count = shape[axis], 1
            if arrays[axis] and uses_mask:
                count = self.rng.integers(1, len(shape) - axis + 1)
                key.append(self.mask(shape[axis : axis + count]))
                uses_mask, picks = False, (1,)
            elif arrays[axis]:
                key.append(self.indices(length, self.pick([picks, picks, picks[-1:], (1,)])))
                uses_mask = False
            else:
                whole = [slice(None)] * 4
                key.append(self.pick([*whole, slice(None, None, -2), slice(-3, None), -1, 0]))
            key += [None] * (self.rng.random() < 0.08)
            axis += count
        for place, item in enumerate(key):
            if isinstance(item, slice) and item == slice(None) and self.rng.random() < 0.3:
                key[place] = ...
                break
        return key[0] if len(key) == 1 else tuple(key)

    def source_for(self, shape, dtype):
        """Return values that broadcast to `shape`."""
        shape = shape[self.pick([0, 0, 0, 1, len(shape)]) :]
        shape = tuple(1 if self.rng.random() < 0.15 else length for length in shape)
        return self.laid_out(self.values(shape, dtype))
