"""A correctly rounded fused multiply-add, in exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np


def _nearest(value, info):
    """Round a nonzero Fraction to the format `info`, ties to even."""
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size = round(size / unit) * unit
    magnitude = math.inf if size >= 2**info.maxexp else float(size)
    return magnitude if value > 0 else -magnitude


def _fma(a, b, c, info):
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c  # this product is exact
    if not math.isfinite(c):
        return c
    value = Fraction(a) * Fraction(b) + Fraction(c)
    return _nearest(value, info) if value else 0.0


def fma(a, b, c):
    """Return ``a * b + c``, rounded once, for float arrays of one shape and dtype."""
    info = np.finfo(a.dtype)
    rows = zip(*(x.ravel().tolist() for x in (a, b, c)), strict=True)
    return np.array([_fma(*row, info) for row in rows], a.dtype).reshape(a.shape)
