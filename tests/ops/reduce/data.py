"""Hard rows of numbers, and the shapes that send them down each traversal."""

import functools
import math

import numpy as np

# (shape, axis). Lengths repeat, so that exact results can be shared.
WIDE = [((3, 64), 0), ((32, 131), 0), ((33, 67), 0), ((100, 1031), 0), ((2049, 65), 0)]
SHORT_ROWS = [((41, 1), 1), ((70, 2), 1), ((1100, 3), 1), ((67, 17), 1), ((133, 32), 1)]
ROWS = [((29, 33), 1), ((131, 100), 1), ((23, 1024), 1), ((23, 2048), 1), ((100,), 0)]
LONG_ROWS = [((23, 1025), 1), ((23, 2049), 1), ((9001,), 0)]
THIN = [((12, 2049), 1), ((9001, 3), 0), ((2049, 23), 0)]
STACKS = [((5, 100, 7), 1), ((9, 17, 3), 1), ((2, 33, 70), 1), ((25, 41), None)]
TUPLES = [
    ((23, 4, 25), (1, 2)),
    ((25, 41, 23), (0, 1)),
    ((4, 23, 8), (0, 2)),
    ((3, 23, 683), (2, 0)),
    ((5, 2, 4, 35, 5), (0, 2, 4)),
    ((3, 3, 11, 70), (0, 2)),
]
SHAPES = WIDE + SHORT_ROWS + ROWS + LONG_ROWS + THIN + STACKS + TUPLES


def _put(row, index, value):
    row[index] = value
    return row


def _makers(n, dtype, rng):
    info = np.finfo(dtype)
    eps, big, least = float(info.eps), float(info.max), float(info.smallest_subnormal)
    ramp, nudged = np.arange(n), np.nextafter(dtype.type(1000.1), dtype.type(np.inf))

    def noise():
        return rng.standard_normal(n)

    def swings():
        """Large factors, then the small ones that undo them."""
        exponents = np.sign((n - 1) / 2 - ramp).astype(int) * (info.maxexp // 3)
        return np.ldexp(np.exp(noise() / 100), exponents)

    return {
        "normal": noise,
        "positive": lambda: rng.uniform(0, 1, n),
        "large_mean": lambda: 0.01 / eps + noise(),
        "constant": lambda: np.full(n, 0.1),
        "zeros": lambda: np.zeros(n),
        "first_off_by_an_ulp": lambda: _put(np.full(n, 1000.1), 0, nudged),
        "last_off_by_an_ulp": lambda: _put(np.full(n, 1000.1), -1, nudged),
        "odd_start": lambda: _put(noise(), slice(16), 1e4),
        "trend": lambda: 1e3 + 0.37 * ramp + noise(),
        "sorted": lambda: np.sort(30 * noise())[::-1],
        "one_dominates": lambda: _put(noise(), n // 2, 21.3),
        "ties": lambda: rng.integers(-2, 3, n),
        "near_one": lambda: np.exp(noise() / 100) * rng.choice([-1, 1], n),
        "swings": swings,
        "huge": lambda: noise() * big**0.75,
        "squares_just_overflow": lambda: noise() * big**0.5 / 4,
        "largest": lambda: rng.uniform(-1, 1, n) * big,
        "tiny": lambda: (3 + noise()) * big**-0.75,
        "squares_just_underflow": lambda: noise() * big**-0.5,
        "subnormal": lambda: rng.integers(-1000, 1000, n) * least,
        "nan_gaps": lambda: _put(1e3 + noise(), slice(1, None, 3), np.nan),
        "leading_nans": lambda: _put(0.01 / eps + noise(), slice(n * 3 // 4), np.nan),
        "last_nan": lambda: _put(noise(), slice(max(n - 1, 1), None), np.nan),
    }


KINDS = list(_makers(1, np.dtype("float32"), None))


@functools.lru_cache(maxsize=64)
def hard_rows(n, dtype):
    """Return one row of length `n` for each of `KINDS`. None holds inf, or nothing but NaN."""
    makers = _makers(n, dtype, np.random.default_rng(n))
    rows = np.array([make() for make in makers.values()]).astype(dtype)
    rows.flags.writeable = False
    return rows


def ordinary(shape, dtype, seed=0):
    """Floats of order 1, integers of every size, or bools that are nearly all alike."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return (rng.standard_normal(shape) + 0.25).astype(dtype)
    if dtype.kind == "b":
        return (rng.random(shape) < 0.02) ^ bool(seed % 2)
    info = np.iinfo(dtype)
    values = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    # Odd, so that a product does not end as zero.
    return values >> rng.integers(0, info.bits, shape).astype(dtype) | 1


def split(shape, axis):
    """Return the kept axes, the reduced ones, and the number of rows and their length."""
    every = range(len(shape))
    reduced = list(every) if axis is None else sorted(np.atleast_1d(axis) % len(shape))
    kept = [i for i in every if i not in reduced]
    return kept, reduced, *(math.prod(shape[i] for i in axes) for axes in (kept, reduced))


def arrange(rows, shape, axis):
    """Return the C-ordered array whose slices along `axis` are `rows`."""
    kept, reduced, _, _ = split(shape, axis)
    order = kept + reduced
    return rows.reshape([shape[i] for i in order]).transpose(np.argsort(order)).copy()


def rows_of(array, axis):
    """Undo `arrange`."""
    kept, reduced, count, n = split(array.shape, axis)
    return array.transpose(kept + reduced).reshape(count, n)


def by_row(f, result, shape, axis):
    """Return the result of `f` on an array of `shape`, with one row for each slice."""
    if f.keeps_shape:
        return rows_of(result.reshape(shape), axis)
    parts = result if f.form == "pair" else (result,)
    return np.stack([np.ravel(part) for part in parts], axis=1)


@functools.lru_cache(maxsize=128)
def hard_arrays(shape, axis, dtype):
    """Return arrays that between them hold every kind of row, each with its rows' kinds."""
    _, _, count, n = split(shape, axis)
    starts = range(0, len(KINDS), count)
    choices = [np.arange(start, start + count) % len(KINDS) for start in starts]
    return [(arrange(hard_rows(n, dtype)[kinds], shape, axis), kinds) for kinds in choices]
