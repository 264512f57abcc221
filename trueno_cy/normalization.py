"""The softmax family, and other functions that rescale the elements along an axis."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy import _arguments, _array_types, _placement, elementwise, reductions
from trueno_cy._arguments import Axes, Out
from trueno_cy._operands import deliver, numeric_array
from trueno_cy._parametrised import where
from trueno_cy._reduction_call import reduce, reduction
from trueno_cy.errors import InvalidInputError

__all__ = ["log_softmax", "logsumexp", "minmax_normalize", "normalize", "softmax", "zscore"]

_ORDERS = {1: "normalize_1", 2: "normalize_2", np.inf: "normalize_inf"}


def _as_floats(function: str, x: Any) -> Any:
    dtype = numeric_array(function, "x", x).dtype
    return x if dtype.kind == "f" else x.astype(np.float64)


def _with_mask(values: Any, x: Any, out: Out) -> Any:
    """Give the result of a masked `x` its mask."""
    mask = np.ma.getmaskarray(x).copy()
    if out is None:
        return np.ma.MaskedArray(values, mask)
    if _array_types.is_masked(out):
        out.mask = mask  # type: ignore[attr-defined]
    return out


def _rescale(
    function: str, x: Any, axis: Axes, out: Out, neutral: Any, row: str | None = None
) -> Any:
    """Run a row of the table, with `neutral` in place of masked elements."""
    if not _array_types.is_masked(x):
        return reduce(function, numeric_array(function, "x", x), axis, out, row=row)
    filled = np.where(np.ma.getmaskarray(x), neutral, _as_floats(function, x.data))
    return _with_mask(reduce(function, filled, axis, out, row=row), x, out)


@reduction()
def softmax(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """``exp(x) / sum(exp(x))`` along `axis`, without overflow.

    Unlike SciPy's, it defaults to the last axis. A row that holds NaN or ``inf``, or nothing but
    ``-inf``, gives NaN. Each entry is within (32 + its distance below the maximum) eps.
    """
    return _rescale("softmax", x, axis, out, -np.inf)


@reduction()
def log_softmax(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """The logarithm of `softmax`, accurate for the largest entry too.

    Unlike SciPy's, it defaults to the last axis.
    """
    return _rescale("log_softmax", x, axis, out, -np.inf)


@reduction()
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    out: Out = None,
) -> Any:
    """``log(sum(b * exp(a)))`` without overflow, as ``scipy.special.logsumexp``.

    A row of nothing but ``-inf`` gives ``-inf``. With `return_sign`, the result is the logarithm of
    the sum's magnitude, and its sign. Weights `b` take temporary arrays.
    """
    if _array_types.is_masked(a):
        masked: Any = a
        if out is not None or return_sign:
            raise TypeError("logsumexp: out and return_sign are not supported with a masked a")
        values = logsumexp(_as_floats("logsumexp", masked).filled(-np.inf), axis, b, keepdims)
        hidden = np.ma.getmaskarray(masked).all(axis, keepdims=keepdims)
        return np.ma.MaskedArray(values, hidden)[()]
    array = numeric_array("logsumexp", "a", a)
    if b is None and not return_sign:
        return reduce("logsumexp", array, axis, out, keepdims)
    _placement.is_resident("logsumexp", {"a": array, "b": b, "out": out})
    size, sign = _signed_logsumexp(array, 1 if b is None else b, axis, keepdims)
    if out is not None:
        _arguments.check_out("logsumexp", out, size.shape)
        _arguments.check_cast_to_out("logsumexp", size.dtype, out.dtype, "same_kind")
    if return_sign:
        return deliver(size, out), sign[()]
    return deliver(where(sign < 0, np.nan, size), out)


def _signed_logsumexp(a: Any, b: Any, axis: Axes, keepdims: bool) -> tuple[Any, Any]:
    weights: Any = b if type(b) in (int, float) else numeric_array("logsumexp", "b", b)[()]
    _arguments.broadcast_shape("logsumexp", {"a": a.shape, "b": np.shape(weights)})
    dtype = np.result_type(a.dtype, getattr(weights, "dtype", weights), 0.0)
    # A weight of zero removes its term, even an infinite one.
    a = where(weights == 0, -np.inf, a.astype(dtype, copy=False))
    top = _placement.as_array(logsumexp(a, axis, keepdims=True))
    top = where(elementwise.isfinite(top), top, 0)
    terms = elementwise.multiply(elementwise.exp(elementwise.subtract(a, top)), weights)
    total = reductions.sum(terms, axis, keepdims=keepdims)
    size = elementwise.add(elementwise.log(elementwise.abs(total)), top.reshape(total.shape))
    return _placement.as_array(size), _placement.as_array(elementwise.sign(total))


@reduction()
def zscore(
    x: ArrayLike,
    axis: Axes = 0,
    ddof: float = 0,
    nan_policy: Literal["propagate", "omit", "raise"] = "propagate",
    *,
    out: Out = None,
) -> Any:
    """``(x - mean(x)) / std(x)`` along `axis`, as ``scipy.stats.zscore``, whatever the mean.

    A constant gives NaN. With ``nan_policy="omit"`` a NaN stays, but does not spoil the others.
    """
    if nan_policy not in ("propagate", "omit", "raise"):
        raise InvalidInputError(
            f"zscore: nan_policy must be 'propagate', 'omit' or 'raise', got {nan_policy!r}"
        )
    ddof = _arguments.real_scalar("zscore", "ddof", ddof)
    array = numeric_array("zscore", "x", x)
    if _array_types.is_masked(x):
        filled = _as_floats("zscore", x).filled(np.nan)
        return _with_mask(zscore(filled, axis, ddof, "omit", out=out), x, out)
    if nan_policy == "raise" and array.size and np.isnan(reductions.min(array)):
        raise InvalidInputError("zscore: x contains NaN, and nan_policy is 'raise'")
    return reduce(
        "zscore", array, axis, out, ddof=ddof, row="nanzscore" if nan_policy == "omit" else None
    )


@reduction(plain="normalize_2")
def normalize(x: ArrayLike, axis: Axes = -1, ord: float = 2, *, out: Out = None) -> Any:
    """Divide by the norm of order 1, 2 or ``inf`` along `axis`, at any scale.

    A vector of zeros gives NaN.
    """
    if np.ndim(ord) or ord not in _ORDERS:
        raise InvalidInputError(f"normalize: ord must be 1, 2 or inf, got {ord!r}")
    return _rescale("normalize", x, axis, out, 0, _ORDERS[ord])


@reduction()
def minmax_normalize(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """Map the smallest element along `axis` to exactly 0 and the largest to exactly 1.

    A constant gives NaN.
    """
    masked: Any = x
    lowest = None
    if _array_types.is_masked(x):
        lowest = (
            _as_floats("minmax_normalize", x).min(axis, keepdims=True).filled(0)
            if masked.size
            else 0
        )
    return _rescale("minmax_normalize", x, axis, out, lowest)
