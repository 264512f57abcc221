"""``log(abs(sum(b * exp(a))))`` and the sum's sign, from the public functions, on any backend."""

from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase, as_array
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy._dispatch.validation import Axes, axes_of, flag, reduced_shape
from trueno_cy._ops.elementwise import api as ew
from trueno_cy._ops.elementwise.parametrised import where
from trueno_cy._ops.reduce import api

# Adding and subtracting this rounds a weight to a multiple of 2**-48. Sums of those are exact
# up to 32.
_ROUNDER = 24.0
_EXTREME, _RESCALE = 2.0**900, 2.0**100
_MODERATE = 2.0**60


def _top(a: Any, axes: tuple[int, ...]) -> Any:
    top = api.max(a, axes, keepdims=True)
    return where(ew.isfinite(top), top, 0)


def _plainly(a: Any, b: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """Return the logarithm of the sum, and whether the sum is positive and it can be trusted."""
    top = _top(a, axes)
    # In two factors, since a large weight can make up for an exponential that underflows.
    root = ew.subtract(a, top)
    ew.exp(ew.multiply(root, 0.5, out=root), out=root)
    terms = ew.multiply(root, b)
    total = api.sum(ew.multiply(terms, root, out=terms), axes, keepdims=True)
    size = ew.add(ew.log(total), top)
    is_moderate = (total > 1 / _MODERATE) & (total < _MODERATE)
    cancels = api.min(terms, axes, keepdims=True) < 0
    return size, is_moderate & ~cancels & (ew.maximum(ew.abs(size), ew.abs(top)) >= 1)


def _carefully(a: Any, b: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """Return the logarithm and the sign, in float64.

    The logarithm of a sum near 1 needs the digits of its distance from 1. So a term near the
    maximum is split into ``b + b * expm1(distance)``, and those weights are added exactly.
    """
    top = _top(a, axes)
    distance = ew.subtract(a, top, dtype=np.float64)
    root = ew.exp(ew.multiply(distance, 0.5))
    terms = ew.multiply(root, b)
    peak = api.max(ew.abs(terms), axes, keepdims=True)
    scale = where(peak > _EXTREME, 1 / _RESCALE, where(peak < 1 / _EXTREME, _RESCALE, 1.0))
    ew.multiply(ew.multiply(terms, scale, out=terms), root, out=terms)
    is_near = (distance > -1) & ew.isfinite(terms)

    b = ew.multiply(scale, b, out=root)
    coarse = ew.subtract(ew.add(b, _ROUNDER), _ROUNDER)
    beyond = ew.fma(b, ew.expm1(distance, out=distance), ew.subtract(b, coarse), out=distance)
    whole = api.sum(where(is_near, coarse, 0, out=coarse), axes, keepdims=True)
    rest = api.sum(where(is_near, beyond, terms, out=terms), axes, keepdims=True)

    total = ew.add(whole, rest)
    sign = ew.sign(total)
    excess = ew.fma(sign, rest, ew.fma(sign, whole, -1))
    size = where(ew.abs(excess) < 0.5, ew.log1p(excess), ew.log(ew.abs(total)))
    return ew.add(ew.subtract(size, ew.log(scale)), top), sign


def signed_logsumexp(
    a: Any, b: Any, dtype: np.dtype[Any], axis: Axes, keepdims: bool
) -> tuple[Any, Any]:
    """Return both results in `dtype` or a wider one."""
    b = float(b) if type(b) is int else b
    # A weight of zero removes its term, even an infinite one.
    a = where(b == 0, -np.inf, a.astype(kernel_dtype(dtype), copy=False))
    axes = axes_of("logsumexp", axis, a.ndim)
    shape = reduced_shape(a.shape, axes, flag("logsumexp", "keepdims", keepdims))
    if not a.size:
        zeros = as_array(api.sum(a, axes, keepdims=keepdims))
        return as_array(ew.log(zeros)), zeros

    a = a.reshape(a.shape or 1)  # or each step would give a scalar
    size, is_trusted = _plainly(a, b, axes)
    others: tuple[Any, Any] = size, size
    # This test only skips work, and would make a GPU wait.
    if isinstance(a, DeviceArrayBase) or not is_trusted.all():
        others = _carefully(a, b, axes)
    size, sign = where(is_trusted, size, others[0]), where(is_trusted, 1, others[1])
    return size.reshape(shape), sign.reshape(shape)
