"""``log(abs(sum(b * exp(a))))``, in float64 and from the public functions, on any backend."""

from typing import Any

import numpy as np

from trueno_cy import elementwise as ew
from trueno_cy import reductions
from trueno_cy._arguments import Axes, axes_of, flag, reduced_shape
from trueno_cy._parametrised import where
from trueno_cy._placement import as_array

# Adding and subtracting this rounds a weight to a multiple of 2**-48. Sums of those are exact
# up to 32.
_ROUNDER = 24.0
_EXTREME, _RESCALE = 2.0**900, 2.0**100


def _scale_for(terms: Any, axes: tuple[int, ...]) -> Any:
    """Return a power of two that keeps the sum of `terms` from overflow and underflow."""
    peak = reductions.max(ew.abs(terms), axes, keepdims=True)
    return where(peak > _EXTREME, 1 / _RESCALE, where(peak < 1 / _EXTREME, _RESCALE, 1.0))


def signed_logsumexp(a: Any, b: Any, axis: Axes, keepdims: bool) -> tuple[Any, Any]:
    """Return the logarithm and the sign of the sum.

    The logarithm of a sum near 1 needs the digits of its distance from 1. So a term near the
    maximum is split into ``b + b * expm1(distance)``, and those weights are added exactly.
    """
    b = float(b) if type(b) is int else b
    # A weight of zero removes its term, even an infinite one.
    a = where(b == 0, -np.inf, a.astype(np.float64, copy=False))
    axes = axes_of("logsumexp", axis, a.ndim)
    shape = reduced_shape(a.shape, axes, flag("logsumexp", "keepdims", keepdims))
    if not a.size:
        zeros = as_array(reductions.sum(a, axes, keepdims=keepdims))
        return as_array(ew.log(zeros)), zeros

    top = reductions.max(a, axes, keepdims=True)
    top = where(ew.isfinite(top), top, 0)
    distance = ew.subtract(a, top)
    # In two factors, since a large weight can make up for an exponential that underflows.
    root = ew.exp(ew.multiply(distance, 0.5))
    terms = ew.multiply(root, b)
    scale = _scale_for(terms, axes)
    b, terms = ew.multiply(scale, b), ew.multiply(ew.multiply(terms, scale), root)
    is_near = (distance > -1) & ew.isfinite(terms)
    coarse = ew.subtract(ew.add(b, _ROUNDER), _ROUNDER)
    rest = where(is_near, ew.fma(b, ew.expm1(distance), ew.subtract(b, coarse)), terms)
    whole = reductions.sum(where(is_near, coarse, 0), axes, keepdims=True)
    rest = reductions.sum(rest, axes, keepdims=True)

    total = ew.add(whole, rest)
    sign = ew.sign(total)
    excess = ew.fma(sign, rest, ew.fma(sign, whole, -1))
    size = where(ew.abs(excess) < 0.5, ew.log1p(excess), ew.log(ew.abs(total)))
    size = ew.add(ew.subtract(size, ew.log(scale)), top)
    return as_array(size).reshape(shape), as_array(sign).reshape(shape)
