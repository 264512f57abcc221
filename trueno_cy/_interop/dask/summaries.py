"""What a chunk leaves for a reduction across chunks, and how such summaries merge.

A summary is a tuple of arrays in which the reduced axes have length 1. A merge takes summaries
that are stacked along a new first axis. Where a result can fit though its parts do not, a summary
keeps a power of two apart.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._ops.elementwise.api import equal, exp, expm1, isnan, multiply, subtract
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization
from trueno_cy._ops.reduce.dot import dot
from trueno_cy._ops.reduce.norm import norm as _norm

Array = NDArray[Any]
Summary = tuple[Array, ...]
Along = tuple[int, ...]

_NO_EXPONENT = -2000  # of zero: below that of any number
_HEADROOM = 64  # bits, which no sum outgrows
_MOST_FACTORS = 512  # mantissas whose product cannot underflow


class Method(NamedTuple):
    summarise: Callable[..., Summary]  # takes a chunk and the axes
    merge: Callable[..., Summary]


def in_floats(chunk: Array) -> Array:
    """Return the chunk in the dtype that a statistic of it is computed in."""
    wanted = np.promote_types(chunk.dtype, "f") if chunk.dtype.kind == "f" else np.float64
    return np.asarray(chunk, wanted)


def _wide(*fields: Any) -> Summary:
    return tuple(np.asarray(field, np.float64) for field in fields)


def _along_last(function: Any, chunk: Array, axes: Along, **keywords: Any) -> Array:
    """Reduce with a function that takes a single axis."""
    shape = [1 if i in axes else n for i, n in enumerate(chunk.shape)]
    moved = np.moveaxis(chunk, axes, range(-len(axes), 0))
    rows = moved.reshape(*moved.shape[: -len(axes)], math.prod(moved.shape[-len(axes) :]))
    return np.reshape(function(rows, axis=-1, **keywords), shape)


def _is_moderate(values: Array) -> bool:
    """Whether all are far enough from the ends of their dtype's range to have every digit."""
    info, sizes = np.finfo(values.dtype), np.abs(values)
    return bool(np.all((sizes >= info.smallest_normal / info.eps) & (sizes <= info.max)))


def _exponent_of(size: Array) -> Array:
    """Return an exponent whose power of two brings `size` near to 1, and is a normal number."""
    limit = np.finfo(size.dtype).maxexp - 3
    return np.where(size == 0, _NO_EXPONENT, np.clip(np.frexp(size)[1], -limit, limit))


def scaled(chunk: Array, exponent: Array) -> Array:
    """Return a new array, of `chunk` over ``2**exponent``."""
    limit = np.finfo(chunk.dtype).maxexp - 3
    factor = np.ldexp(chunk.dtype.type(1), -np.clip(exponent, -limit, limit))
    return multiply(chunk, factor)  # type: ignore[no-any-return]


def _count(chunk: Array, axes: Along, skips_nan: bool, like: Array) -> Array:
    count = np.full(like.shape, math.prod(chunk.shape[axis] for axis in axes))
    if skips_nan and chunk.dtype.kind == "f":
        count -= reductions.sum(isnan(in_floats(chunk)), axes, keepdims=True)
    return count


# Reductions whose own results merge.


def plain(chunk: Array, axes: Along, first: Any, **keywords: Any) -> Summary:
    return (first(chunk, axes, keepdims=True, **keywords),)


def merge_plain(values: Array, then: Any) -> Summary:
    return (then(values, 0),)


def log_of_total(chunk: Array, axes: Along) -> Summary:
    return _wide(normalization.logsumexp(in_floats(chunk), axes, keepdims=True))


def ends(chunk: Array, axes: Along) -> Summary:
    return tuple(reductions.minmax(in_floats(chunk), axes, keepdims=True))


def merge_ends(lows: Array, highs: Array) -> Summary:
    return reductions.min(lows, 0), reductions.max(highs, 0)


# Sums of floats: (total, total over 2**_HEADROOM), and for a mean the count.


def _with_headroom(add_up: Callable[[Array], Array], chunk: Array) -> Summary:
    total = add_up(chunk)
    small = np.ldexp(total, -_HEADROOM)
    if np.isinf(total).any():
        again = add_up(multiply(chunk, 2.0**-_HEADROOM, dtype=total.dtype))
        small = np.where(np.isinf(total), again, small)
    return total, small


def totals(chunk: Array, axes: Along, skips_nan: bool, dtype: Any) -> Summary:
    add_up = reductions.nansum if skips_nan else reductions.sum
    return _with_headroom(partial(add_up, axis=axes, dtype=dtype, keepdims=True), chunk)


def inner_products(chunk: Array, axes: Along, other: Array) -> Summary:
    return _with_headroom(lambda x: np.reshape(dot(x, other), 1), chunk)


def counted_totals(chunk: Array, axes: Along, skips_nan: bool, dtype: Any) -> Summary:
    total, small = totals(chunk, axes, skips_nan, dtype)
    return _wide(total, small, _count(chunk, axes, skips_nan, total))


def merge_totals(*fields: Array) -> Summary:
    return tuple(reductions.sum(field, 0) for field in fields)


def total_of(total: Array, small: Array, count: Array | int = 1) -> Array:
    return np.where(np.isfinite(total), total / count, np.ldexp(small / count, _HEADROOM))


# Products: (mantissa, exponent).


def _fold(mantissas: Array, exponents: Array) -> Summary:
    exponent = exponents.sum(0, np.int64)
    while len(mantissas) > 1:
        starts = range(0, len(mantissas), _MOST_FACTORS)
        products = [
            reductions.prod(mantissas[start : start + _MOST_FACTORS], 0) for start in starts
        ]
        mantissas, exponents = np.frexp(np.stack(products))
        exponent = exponent + exponents.sum(0, np.int64)
    return mantissas[0], exponent


def factors(chunk: Array, axes: Along, dtype: Any) -> Summary:
    product = reductions.prod(chunk, axes, dtype, keepdims=True)
    if _is_moderate(product):
        return np.frexp(product.astype(np.float64))
    moved = np.moveaxis(chunk.astype(dtype, copy=False), axes, range(len(axes)))
    length = math.prod(moved.shape[: len(axes)])
    return _fold(*np.frexp(moved.astype(np.float64).reshape(length, *product.shape)))


merge_factors = _fold


# Searches: (best value, its index in the whole array).


def best(
    chunk: Array, axes: Along, *starts: Array, search: Any, extreme: Any, strides: tuple[int, ...]
) -> Summary:
    """`starts` say where the chunk begins along `axes`, and `strides` are the whole array's."""
    axis = axes[0] if len(axes) == 1 else None
    value = extreme(chunk, axes, keepdims=True)
    # A chunk may hold nothing but NaN, which is no error here.
    if search in (reductions.nanargmin, reductions.nanargmax) and chunk.dtype.kind == "f":
        search, chunk = reductions.argmax, equal(in_floats(chunk), value)
    place = search(chunk, axis, keepdims=True)
    within = np.unravel_index(place, [chunk.shape[i] for i in axes])
    along = zip(within, starts, strides, strict=True)
    return value, np.asarray(sum((i + start.item()) * stride for i, start, stride in along))


def merge_best(values: Array, places: Array, extreme: Any) -> Summary:
    value = extreme(values, 0)
    ties = (values == value) | ((values != values) & (value != value))
    return value, reductions.min(np.where(ties, places, np.iinfo(np.intp).max), 0)


# Variances: (count, exponent, centre, residue, variance). The last three are of the scaled
# elements, whose mean is the centre plus the residue.


def moments(chunk: Array, axes: Along, skips_nan: bool, dtype: Any = None) -> Summary:
    chunk = in_floats(chunk if dtype is None else chunk.astype(dtype, copy=False))
    mean, std = (
        (reductions.nanmean, reductions.nanstd) if skips_nan else (reductions.mean, reductions.std)
    )
    centre, spread = mean(chunk, axes, keepdims=True), std(chunk, axes, keepdims=True)
    count = _count(chunk, axes, skips_nan, centre)
    if _is_moderate(spread) and np.all(np.abs(centre) / 2 <= spread):
        # The mean's rounding is small beside the spread.
        exponent, residue = _exponent_of(spread), np.zeros_like(centre)
        centre, spread = scaled(centre, exponent), scaled(spread, exponent)
    else:
        low, high = (
            (
                reductions.nanmin(chunk, axes, keepdims=True),
                reductions.nanmax(chunk, axes, keepdims=True),
            )
            if skips_nan
            else reductions.minmax(chunk, axes, keepdims=True)
        )
        exponent = _exponent_of(np.maximum(-low, high))
        chunk, low, high = (scaled(x, exponent) for x in (chunk, low, high))
        # Within the range, so that a constant's centre is its own value.
        centre = np.clip(mean(chunk, axes, keepdims=True), low, high)
        spread = std(chunk, axes, keepdims=True)
        residue = mean(subtract(chunk, centre, out=chunk), axes, keepdims=True)
    count, centre, residue, spread = _wide(count, centre, residue, spread)
    return count, np.where(count > 0, exponent, _NO_EXPONENT), centre, residue, spread**2


def merge_moments(
    counts: Array, exponents: Array, centres: Array, residues: Array, variances: Array
) -> Summary:
    count, exponent = reductions.sum(counts, 0), reductions.max(exponents, 0)

    def average(values: Array) -> Any:
        return reductions.sum(np.where(counts > 0, values * (counts / count), 0), 0)

    shifts = exponents - exponent
    centres = np.ldexp(centres, shifts)
    centre = np.clip(average(centres), reductions.nanmin(centres, 0), reductions.nanmax(centres, 0))
    offsets = (centres - centre) + np.ldexp(residues, shifts)
    residue = average(offsets)
    variance = average(np.ldexp(variances, 2 * shifts) + (offsets - residue) ** 2)
    return count, exponent, centre, residue, variance


# Norms: (exponent, norm of the scaled elements).


def sizes(chunk: Array, axes: Along, order: float) -> Summary:
    chunk = in_floats(chunk)
    size = _along_last(_norm, chunk, axes, ord=order)
    if _is_moderate(size):
        exponent = _exponent_of(size)
        return exponent, *_wide(scaled(size, exponent))
    exponent = _exponent_of(_along_last(_norm, chunk, axes, ord=np.inf))
    return exponent, *_wide(_along_last(_norm, scaled(chunk, exponent), axes, ord=order))


def merge_sizes(exponents: Array, norms: Array, order: float) -> Summary:
    exponent = reductions.max(exponents, 0)
    return exponent, _norm(np.ldexp(norms, exponents - exponent), order, 0)


# Softmax: (maximum, sum of exp(x - maximum) less the maximum's own 1).


def two_sum(a: Array, b: Array) -> Summary:
    """Return the rounded sum and what the rounding lost, which is 0 if the sum is not finite."""
    total = a + b
    of_b = total - a
    lost = (a - (total - of_b)) + (b - of_b)
    return total, np.where(np.isfinite(lost), lost, 0)


def exponentials(chunk: Array, axes: Along, for_logarithm: bool) -> Summary:
    chunk = in_floats(chunk)
    top = reductions.max(chunk, axes, keepdims=True)
    if for_logarithm:
        # This keeps the digits of a rest that is far below 1.
        rest = expm1(
            *_wide(-reductions.max(normalization.log_softmax(chunk, axes), axes, keepdims=True))
        )
    else:
        terms = subtract(chunk, top)
        rest = reductions.sum(exp(terms, out=terms), axes, keepdims=True) - 1
    return _wide(top, np.where(top == -np.inf, 0, rest))


def merge_exponentials(tops: Array, rests: Array) -> Summary:
    top = reductions.max(tops, 0)
    distances, lost = two_sum(tops, -top)
    weights = np.where(tops == -np.inf, 0, exp(distances) * (1 + lost))
    terms = weights * rests
    np.put_along_axis(weights, reductions.argmax(tops, 0, keepdims=True), 0, 0)
    return top, reductions.sum(terms + weights, 0)
