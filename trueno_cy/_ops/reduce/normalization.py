"""The softmax family, and other functions that rescale the elements along an axis."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.operands import numeric_array, write_out
from trueno_cy._dispatch.validation import Axes, Out
from trueno_cy._ops.elementwise.parametrised import where
from trueno_cy._ops.reduce import api
from trueno_cy._ops.reduce.call import reduce, reduction
from trueno_cy._ops.reduce.weighted_logsumexp import signed_logsumexp
from trueno_cy.errors import InvalidInputError

__all__ = ["log_softmax", "logsumexp", "minmax_normalize", "normalize", "softmax", "zscore"]

_ORDERS = {1: "normalize_1", 2: "normalize_2", np.inf: "normalize_inf"}


def _as_floats(function: str, x: Any) -> Any:
    dtype = numeric_array(function, "x", x).dtype
    return x if dtype.kind == "f" else x.astype(np.float64)


def _mask_of(x: Any) -> Any:
    return np.ma.getmaskarray(x)


def _with_mask(values: Any, mask: Any, out: Out) -> Any:
    """Give a result a copy of `mask`."""
    if out is None:
        return np.ma.MaskedArray(values, mask.copy())[()]
    if array_types.is_masked(out):
        out.mask = mask.copy()  # type: ignore[attr-defined]
    return out


def _rescale(
    function: str, x: Any, axis: Axes, out: Out, neutral: Any, row: str | None = None
) -> Any:
    """Run a row of the table, with `neutral` in place of masked elements."""
    if not array_types.is_masked(x):
        return reduce(function, numeric_array(function, "x", x), axis, out, row=row)
    mask = _mask_of(x)
    filled = np.where(mask, neutral, _as_floats(function, x.data))
    return _with_mask(reduce(function, filled, axis, out, row=row), mask, out)


@reduction(dask="rows.softmax")
def softmax(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """``exp(x) / sum(exp(x))`` along `axis`, without overflow.

    Unlike SciPy's, it defaults to the last axis. A row that holds NaN or ``inf``, or nothing but
    ``-inf``, gives NaN. Each entry is within (32 + its distance below the maximum) eps.

    Parameters
    ----------
    x : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to work along; by default, the last.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.softmax(np.log([1.0, 3.0])).round(4)
    array([0.25, 0.75])
    """
    return _rescale("softmax", x, axis, out, -np.inf)


@reduction(dask="rows.log_softmax")
def log_softmax(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """The logarithm of `softmax`, accurate for the largest entry too.

    Unlike SciPy's, it defaults to the last axis.

    Parameters
    ----------
    x : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to work along; by default, the last.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.log_softmax([1000.0, 1000.0]).round(4)
    array([-0.6931, -0.6931])
    """
    return _rescale("log_softmax", x, axis, out, -np.inf)


@reduction(dask="reductions.logsumexp")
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

    A row of nothing but ``-inf`` gives ``-inf``. A term that is masked in `a` or `b` is left out.

    Parameters
    ----------
    a : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to reduce; by default, all.
    b : array_like, optional
        Weights, which broadcast with `a`. They take temporary arrays.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.
    return_sign : bool, optional
        Whether to return the logarithm of the sum's magnitude, and its sign.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        With `return_sign`, a pair of them.

    Examples
    --------
    >>> tc.logsumexp([1000.0, 1000.0]).round(4)
    np.float64(1000.6931)
    """
    array = numeric_array("logsumexp", "a", a)
    is_masked = array_types.is_masked(a) or array_types.is_masked(b)
    if b is None and not return_sign and not is_masked:
        return reduce("logsumexp", array, axis, out, keepdims)
    devices.is_on_device("logsumexp", {"a": array, "b": b, "out": out})
    weights: Any = 1 if b is None else b
    if type(weights) not in (int, float):
        weights = numeric_array("logsumexp", "b", b)[()]
    validation.broadcast_shape("logsumexp", {"a": array.shape, "b": np.shape(weights)})
    dtype = np.result_type(array.dtype, getattr(weights, "dtype", weights), 0.0)
    if is_masked:
        hidden = _mask_of(a) | _mask_of(b)
        array = np.where(hidden, -np.inf, array)
        weights = 1 if b is None else np.where(hidden, 0, weights)
    if b is None and not return_sign:
        results = [reduce("logsumexp", array, axis, None, keepdims)]
    else:
        size, sign = signed_logsumexp(array, weights, dtype, axis, keepdims)
        results = [size, sign] if return_sign else [where(sign < 0, np.nan, size)]
    with np.errstate(all="ignore"):
        results = [devices.as_array(result).astype(dtype, copy=False) for result in results]
    if out is not None:
        validation.check_out("logsumexp", out, results[0].shape)
        validation.check_cast_to_out("logsumexp", dtype, out.dtype, "same_kind")
    places = [out, None][: len(results)]
    results = list(map(write_out, results, places))
    if is_masked:
        mask = hidden.all(axis, keepdims=keepdims)
        results = [_with_mask(x, mask, to) for x, to in zip(results, places, strict=True)]
    return tuple(results) if return_sign else results[0]


@reduction(dask="rows.zscore")
def zscore(
    x: ArrayLike,
    axis: Axes = 0,
    ddof: float = 0,
    nan_policy: Literal["propagate", "omit", "raise"] = "propagate",
    *,
    out: Out = None,
) -> Any:
    """``(x - mean(x)) / std(x)`` along `axis`, as ``scipy.stats.zscore``, whatever the mean.

    A constant gives NaN.

    Parameters
    ----------
    x : array_like
        The input.
    axis : int, tuple of ints or None, optional
        The axes to work along; by default, the first.
    ddof : float, optional
        The variance's divisor is the number of elements minus this.
    nan_policy : {"propagate", "omit", "raise"}, optional
        With "omit" a NaN stays, but does not spoil the others.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.zscore([1.0, 2.0, 3.0], ddof=1)
    array([-1.,  0.,  1.])
    """
    if nan_policy not in ("propagate", "omit", "raise"):
        raise InvalidInputError(
            f"zscore: nan_policy must be 'propagate', 'omit' or 'raise', got {nan_policy!r}"
        )
    ddof = validation.real_scalar("zscore", "ddof", ddof)
    array = numeric_array("zscore", "x", x)
    is_masked = array_types.is_masked(x)
    if is_masked:
        mask = _mask_of(x)
        array = np.where(mask, 0, _as_floats("zscore", array))
    if nan_policy == "raise" and array.size and np.isnan(api.min(array)):
        raise InvalidInputError("zscore: x contains NaN, and nan_policy is 'raise'")
    if is_masked:
        if nan_policy == "propagate":
            array[np.isnan(array)] = np.inf  # which spoils its slice, and is not skipped
        array[mask] = np.nan
        return _with_mask(zscore(array, axis, ddof, "omit", out=out), mask, out)
    return reduce(
        "zscore", array, axis, out, ddof=ddof, row="nanzscore" if nan_policy == "omit" else None
    )


@reduction(fast="normalize_2", dask="rows.normalize")
def normalize(x: ArrayLike, axis: Axes = -1, ord: float = 2, *, out: Out = None) -> Any:
    """Divide by the norm of order 1, 2 or ``inf`` along `axis`, at any scale.

    A vector of zeros gives NaN.

    Parameters
    ----------
    x : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to work along; by default, the last.
    ord : {1, 2, inf}, optional
        The order of the norm.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.normalize([3.0, 4.0]).round(4)
    array([0.6, 0.8])
    """
    if np.ndim(ord) or ord not in _ORDERS:
        raise InvalidInputError(f"normalize: ord must be 1, 2 or inf, got {ord!r}")
    return _rescale("normalize", x, axis, out, 0, _ORDERS[ord])


@reduction(dask="rows.minmax_normalize")
def minmax_normalize(x: ArrayLike, axis: Axes = -1, *, out: Out = None) -> Any:
    """Map the smallest element along `axis` to exactly 0 and the largest to exactly 1.

    A constant gives NaN.

    Parameters
    ----------
    x : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to work along; by default, the last.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.minmax_normalize([10.0, 15.0, 30.0]).round(4)
    array([0.  , 0.25, 1.  ])
    """
    masked: Any = x
    lowest = None
    if array_types.is_masked(x):
        lowest = (
            _as_floats("minmax_normalize", x).min(axis, keepdims=True).filled(0)
            if masked.size
            else 0
        )
    return _rescale("minmax_normalize", x, axis, out, lowest)
