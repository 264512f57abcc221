"""True results for a row, from exact arithmetic, and how far ours may be from them.

Each oracle returns the truth, a size, and the allowed error in eps times that size. The truth is
rounded to float64 at the very end, which moves a bound of 32 eps by at most half of one.
"""

import functools
import itertools
import math

import numpy as np

from tests.ops.reduce import data
from tests.support.precise import mp

BOUND = 32


def _ratio(numerator, denominator):
    if denominator == 0:
        return math.nan
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _root(numerator, denominator=1):
    return mp.sqrt(mp.mpf(numerator) / denominator)


class Row:
    """Finite floats, as the Python integers `whole` over the power of two `unit`."""

    def __init__(self, values):
        self.info, self.n = np.finfo(values.dtype), len(values)
        ratios = [v.as_integer_ratio() for v in values.tolist()]
        self.unit = max(d for _, d in ratios)
        self.whole = [n << self.unit.bit_length() - d.bit_length() for n, d in ratios]
        self.total = sum(self.whole)
        self.magnitudes = sum(map(abs, self.whole))
        self.squares = sum(w * w for w in self.whole)
        self.spread = self.n * self.squares - self.total**2  # the variance times (n * unit)**2

    def allowance(self, magnitudes, unit):
        """For a sum, which like NumPy's may overflow if its magnitudes do."""
        size = _ratio(magnitudes, unit)
        return size if size <= float(self.info.max) else math.inf


def _relative(truth, bound=BOUND):
    truth = np.asarray(truth, np.float64)
    return truth, np.abs(truth), bound


def _sum(row, divisor=1):
    size = row.allowance(row.magnitudes, row.unit) / divisor
    return _ratio(row.total, row.unit * divisor), size, BOUND


def _cumsum(row):
    sums = [_ratio(s, row.unit) for s in itertools.accumulate(row.whole)]
    sizes = [row.allowance(s, row.unit) for s in itertools.accumulate(map(abs, row.whole))]
    return sums, sizes, BOUND


def _dot(row):
    products = [a * b for a, b in zip(row.whole, row.whole[::-1], strict=True)]
    underflow = row.n * float(row.info.tiny) / BOUND
    size = row.allowance(sum(map(abs, products)), row.unit**2) + underflow
    return _ratio(sum(products), row.unit**2), size, BOUND


def _prod(row):
    product, exponent = 1, -row.n * (row.unit.bit_length() - 1)
    for factor in row.whole:
        product *= factor
        excess = max(0, product.bit_length() - 160)
        product, exponent = product >> excess, exponent + excess
    return _relative(float(mp.ldexp(product, exponent)), row.n / 2)


def _quotients(numerators, divisor):
    """Divide integers by an mpmath number."""
    divisor = int(mp.ldexp(divisor, 100))
    return np.array([_ratio(n << 100, divisor) for n in numerators])


def _zscore(row):
    scores = _quotients((row.n * w - row.total for w in row.whole), _root(row.spread))
    return scores, np.maximum(np.abs(scores), 1), BOUND


def _minmax_normalize(row):
    low, high = min(row.whole), max(row.whole)
    return _relative([_ratio(w - low, high - low) for w in row.whole], 2)


@functools.lru_cache(maxsize=1024)
def _exponentials(row):
    """Return the distances below the maximum, exp of minus each, and their sum but for a 1.

    mpmath is too slow for long rows. A distance in two parts keeps `exp` within 2 eps.
    """
    top = max(row.whole)
    distances = np.array([_ratio(top - w, row.unit) for w in row.whole])
    terms = np.zeros(row.n)
    for i in np.flatnonzero(distances < 750):
        n, d = float(distances[i]).as_integer_ratio()
        rest = ((top - row.whole[i]) * d - n * row.unit) / (d * row.unit)
        terms[i] = math.exp(-distances[i]) * (1 - rest)
    return distances, terms, math.fsum([*terms, -1])


def _softmax(row):
    distances, terms, others = _exponentials(row)
    return _relative(terms / (1 + others), BOUND + np.minimum(distances, 750))


def _log_softmax(row):
    distances, _, others = _exponentials(row)
    return _relative(-distances - math.log1p(others), BOUND + np.minimum(distances, 750))


def _logsumexp(row):
    top = max(row.whole) / row.unit
    truth = top + math.log1p(_exponentials(row)[2])
    return truth, max(abs(truth), abs(top)), BOUND


ORACLES = {
    "sum": _sum,
    "mean": lambda row: _sum(row, row.n),
    "cumsum": _cumsum,
    "dot": _dot,
    "prod": _prod,
    "var": lambda row: _relative(_ratio(row.spread, (row.n * row.unit) ** 2)),
    "std": lambda row: _relative(float(_root(row.spread, (row.n * row.unit) ** 2))),
    "norm_1": lambda row: _relative(_ratio(row.magnitudes, row.unit)),
    "norm_2": lambda row: _relative(float(_root(row.squares, row.unit**2))),
    "norm_inf": lambda row: _relative(_ratio(max(map(abs, row.whole)), row.unit), 0),
    "zscore": _zscore,
    "normalize_1": lambda row: _relative(_quotients(row.whole, row.magnitudes)),
    "normalize_2": lambda row: _relative(_quotients(row.whole, _root(row.squares))),
    "normalize_inf": lambda row: _relative(_quotients(row.whole, max(map(abs, row.whole)))),
    "minmax_normalize": _minmax_normalize,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
}


def rounds(f):
    """Whether `f` has an error bound on floats, as opposed to one right result."""
    return f.name.removeprefix("nan") in ORACLES


@functools.lru_cache(maxsize=1024)
def _row(raw, dtype):
    return Row(np.frombuffer(raw, dtype))


def limits(f, values):
    """Return the lowest and highest results allowed for `values`, which holds some number.

    Both are NaN where the result must be.
    """
    info, present = np.finfo(values.dtype), ~np.isnan(values)
    result = np.full((2, len(values) if f.keeps_shape else 1), np.nan)
    if f.form == "running":
        present = np.logical_and.accumulate(present)
    elif not present.all() and not f.name.startswith("nan"):
        return result
    if present.any():
        row = _row(values[present].tobytes(), values.dtype)
        truth, size, bound = map(np.asarray, ORACLES[f.name.removeprefix("nan")](row))
        with np.errstate(all="ignore"):
            error = size * float(info.eps) * bound + np.minimum(bound, 1) * info.smallest_subnormal
            error = np.where(np.isinf(truth), 0, error)
            ends = np.array([truth - error, truth + error]).reshape(2, -1)
            ends = np.where(np.abs(ends) > info.max, ends * np.inf, ends)
        if f.name.endswith(("sum", "mean", "dot")):  # no promise once the magnitudes overflow
            ends[:, np.isinf(size).ravel()] = [[-np.inf], [np.inf]]
        result[:, present if f.keeps_shape else slice(None)] = ends
    return result


@functools.lru_cache(maxsize=32)
def hard_limits(f, n, dtype):
    """Return the `limits` of each of the hard rows, as arrays of lows and of highs."""
    return np.stack([limits(f, row) for row in data.hard_rows(n, dtype)], axis=1)


def outside(got, low, high):
    """Return where results break their limits."""
    free = (low == -np.inf) & (high == np.inf)
    return ~((low <= got) & (got <= high) | np.isnan(low) & np.isnan(got) | free)
