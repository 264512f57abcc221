"""Inputs that are hard to sort, and a comparison with NumPy that includes layout and warnings."""

import warnings

import numpy as np

from tests.support.bits import assert_same_bits
from tests.support.layouts import steps

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
WIDE = ["i4", "u8", "f4", "f8"]


def spread(shape, dtype, seed=0):
    """Values of both signs, with no zero among floats and no difference that overflows."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return (rng.uniform(1, 100, shape) * rng.choice([-1, 1], shape)).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    limits = np.iinfo(dtype)
    if dtype.kind == "u":
        return rng.integers(0, limits.max, shape, dtype, endpoint=True)
    return rng.integers(limits.min // 2, limits.max // 2, shape, dtype)


def awkward(shape, dtype, seed=0):
    """Ties, near ties, and the dtype's special values and limits."""
    rng, x = np.random.default_rng(seed), spread(shape, dtype, seed)
    if x.dtype.kind == "b":
        return x
    if x.dtype.kind == "f":
        info = np.finfo(dtype)
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, info.max, -info.smallest_subnormal]
        special += [1 + step * info.eps for step in range(8)]
    else:
        info = np.iinfo(dtype)
        special = [info.min, info.min + 1, info.max - 1, info.max, 0, 1, 2, 3]
    return np.where(rng.random(shape) < 0.3, rng.choice(np.array(special, dtype), shape), x)


def with_nans(x, share=0.2):
    return np.where(np.random.default_rng(1).random(x.shape) < share, x.dtype.type("nan"), x)


PATTERNS = {
    "sorted": np.arange,
    "reversed": lambda n: np.arange(n)[::-1],
    "all equal": np.ones,
    "organ pipe": lambda n: np.minimum(np.arange(n), np.arange(n)[::-1]),
    "sawtooth": lambda n: np.arange(n) % 64,
    "two values": lambda n: np.arange(n) >= n // 2,
    "mostly zero": lambda n: np.arange(n) * (np.arange(n) % 50 == 0),
}


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, [(w.category, str(w.message)) for w in caught]


def assert_alike(got, expected, note=""):
    assert type(got) is type(expected), note
    if isinstance(got, tuple):
        for ours, theirs in zip(got, expected, strict=True):
            assert_alike(ours, theirs, note)
        return
    assert_same_bits(got, expected, note=note)
    assert steps(np.asarray(got)) == steps(np.asarray(expected)), note


def check(module, name, *arguments, **keywords):
    """Only the drop-in warns."""
    got, said = outcome(getattr(module, name), *arguments, **keywords)
    expected, due = outcome(getattr(np, name), *arguments, **keywords)
    note = f"{name} of {np.shape(arguments[0])}, {keywords}"
    assert_alike(got, expected, note)
    assert said == (due if module.__name__.endswith("numpy") else []), note
