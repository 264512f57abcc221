"""The error of a result in units in the last place, and each row's rule for that unit."""

from typing import NamedTuple

import numpy as np

_NO_EXPONENT = -(2**20)  # of zero: below every format's


class Truth(NamedTuple):
    """True results, ``(high + low) * 2**exponent``, finer and wider than float64.

    `high` is zero, not finite, or has a magnitude from 0.5 to 1.
    """

    high: np.ndarray
    low: np.ndarray | float
    exponent: np.ndarray

    @classmethod
    def of(cls, values):
        """Split an array of float64 or longdouble."""
        with np.errstate(all="ignore"):
            fraction, exponent = np.frexp(values)
            high = fraction.astype(np.float64, copy=False)
            low = 0.0 if high is fraction else (fraction - high).astype(np.float64)
        return cls(high, low, exponent)

    def rounded(self):
        with np.errstate(all="ignore"):
            return np.ldexp(self.high, self.exponent)


def ulp_error(got, truth, scale=None):
    """Return how far each of `got` is from `truth`, in ULP of `got`'s dtype at the true value.

    `truth` is a `Truth` or an array of a wider dtype. Where `scale` has the greater magnitude,
    the ULP is taken there. No ULP is below the smallest subnormal. An infinite result counts as
    the power of two after the largest float, and is right for any true value beyond that. A
    true NaN or infinity must be met exactly: anything else is an infinite error.
    """
    high, low, exponent = truth if isinstance(truth, Truth) else Truth.of(truth)
    info = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        got = got.astype(np.float64)
        binade = np.where(high == 0, _NO_EXPONENT, exponent)
        if scale is not None:
            binade = np.maximum(binade, _binade(scale))
        unit = _unit(binade, info)
        overflowed = np.isinf(got)
        units = np.ldexp(got, -unit)
        if overflowed.any():
            units = np.where(overflowed, np.ldexp(np.sign(got), info.maxexp - unit), units)
        error = np.abs(units - np.ldexp(high, exponent - unit) - np.ldexp(low, exponent - unit))
        right = overflowed & (exponent > info.maxexp) & (got * high > 0)
        right |= (np.isinf(high) & (got == high)) | (np.isnan(high) & np.isnan(got))
        return np.where(right, 0.0, np.where(np.isnan(error), np.inf, error))


def errors(op, got, truth, *arguments):
    """Return the errors of a row's results, in the unit that its `bound` is stated in."""
    if got.dtype == np.bool_:
        return np.where(got == truth, 0.0, np.inf)
    with np.errstate(all="ignore"):
        if op.name == "logaddexp":
            return ulp_error(got, truth, np.maximum(*arguments))
        if op.name == "lerp":
            a, b, t = (x.astype(np.float64) for x in arguments)
            return ulp_error(got, truth, np.max(np.abs([a, b, t * (b - a)]), axis=0))
        if op.name == "gelu_tanh":  # in eps * |x|, which is one to two ULP of x
            x, info = np.nan_to_num(arguments[0]).astype(np.float64), np.finfo(got.dtype)
            ulps_per_unit = np.ldexp(np.abs(x), -_unit(_binade(x), info)) * float(info.eps)
            return ulp_error(got, truth, x) / np.maximum(ulps_per_unit, 1)
    return ulp_error(got, truth)


def bound(op):
    """Return the largest error that the row allows. Correct rounding is half an ULP."""
    return op.ulp or 0.5


def _binade(values):
    return np.where(values == 0, _NO_EXPONENT, np.frexp(np.nan_to_num(values))[1])


def _unit(binade, info):
    """Return the base-2 logarithm of the ULP of values with the given `frexp` exponent."""
    return np.clip(binade, info.minexp + 1, info.maxexp) - (info.nmant + 1)
