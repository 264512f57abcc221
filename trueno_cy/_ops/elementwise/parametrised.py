"""The elementwise functions whose arguments are not simply those of a ufunc."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import fallback, interop, registry
from trueno_cy._dispatch.operation import F
from trueno_cy._dispatch.validation import UNSET, Out, check_cast_to_out, real_scalar
from trueno_cy._ops.elementwise.api import maximum, minimum
from trueno_cy._ops.elementwise.cpu import WrappingOperation
from trueno_cy._ops.elementwise.function import Function, fields_of
from trueno_cy._ops.elementwise.table import OPS
from trueno_cy.errors import InvalidInputError

__all__ = ["clip", "elu", "gelu", "leaky_relu", "where"]

_clip, _where, _leaky_relu, _elu, _gelu, _gelu_tanh = (
    Function(OPS[name], __name__)
    for name in ("clip", "where", "leaky_relu", "elu", "gelu", "gelu_tanh")
)
_PLAIN_TYPES = (np.ndarray, float, int)


@functools.cache
def _nonzero() -> Any:
    """Its family is imported when it is first needed."""
    return cast(Any, registry.find(np.nonzero)).function


class _Composite(fallback.WithFallback, WrappingOperation):
    """A function that chooses among others, but is one call of its own name to an observer."""

    def __init__(self, function: Callable[..., Any], usual: Function, of_one: Any) -> None:
        super().__init__(usual, of_one)
        functools.update_wrapper(self, function)
        self._choose = function

    def _run_slow(self, /, *arguments: Any, **keywords: Any) -> Any:
        result = interop.through_interop(self, arguments, keywords)
        return self._choose(*arguments, **keywords) if result is NotImplemented else result


def _composite(
    usual: Function, numpy_func: Any, of_one: Any = None, **fields: Any
) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        public = _Composite(function, usual, of_one)
        registry.enter(public, numpy_func, **fields_of(usual._op) | fields)
        return cast(F, public)

    return decorate


def _with_parameter(function: F) -> F:
    """Enter a function that checks a parameter, and then calls the row of its own name."""
    registry.enter(function, **fields_of(OPS[function.__name__]) | {"inputs": 1})
    return function


@_with_parameter
def leaky_relu(x: ArrayLike, negative_slope: float = 0.01, out: Out = None, **kwargs: Any) -> Any:
    """`x` where it is positive, else ``negative_slope * x``.

    The error is at most 2 ULP.

    Parameters
    ----------
    x : array_like
        The input.
    negative_slope : float, optional
        A real scalar, which never widens the result.
    out : ndarray, optional
        Where to write the result.
    **kwargs
        The other keywords of a ufunc, such as ``where`` and ``dtype``.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.leaky_relu([-4.0, 2.0], 0.25)
    array([-1.,  2.])
    """
    return _leaky_relu(
        x, real_scalar("leaky_relu", "negative_slope", negative_slope), out, **kwargs
    )


@_with_parameter
def elu(x: ArrayLike, alpha: float = 1.0, out: Out = None, **kwargs: Any) -> Any:
    """`x` where it is positive, else ``alpha * expm1(x)``.

    The error is at most 4 ULP.

    Parameters
    ----------
    x : array_like
        The input.
    alpha : float, optional
        A real scalar, which never widens the result.
    out : ndarray, optional
        Where to write the result.
    **kwargs
        The other keywords of a ufunc, such as ``where`` and ``dtype``.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.elu([-1.0, 2.0]).round(4)
    array([-0.6321,  2.    ])
    """
    return _elu(x, real_scalar("elu", "alpha", alpha), out, **kwargs)


@_with_parameter
def gelu(
    x: ArrayLike, approximate: Literal["none", "tanh"] = "none", out: Out = None, **kwargs: Any
) -> Any:
    """The Gaussian error linear unit, ``x * ndtr(x)``.

    The error is at most 4 ULP, in the negative tail too.

    Parameters
    ----------
    x : array_like
        The input.
    approximate : {"none", "tanh"}, optional
        With "tanh" it is ``x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2``, within 4 eps
        times ``abs(x)``.
    out : ndarray, optional
        Where to write the result.
    **kwargs
        The other keywords of a ufunc, such as ``where`` and ``dtype``.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.gelu([-1.0, 1.0]).round(4)
    array([-0.1587,  0.8413])
    """
    if not isinstance(approximate, str) or approximate not in ("none", "tanh"):
        raise InvalidInputError(f"gelu: approximate must be 'none' or 'tanh', got {approximate!r}")
    return (_gelu if approximate == "none" else _gelu_tanh)(x, out, **kwargs)


@_composite(_clip, np.clip, exact=True, dask="elementwise.clip")
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = UNSET,
    a_max: ArrayLike | None = UNSET,
    out: Out = None,
    *,
    min: ArrayLike | None = UNSET,
    max: ArrayLike | None = UNSET,
    **kwargs: Any,
) -> Any:
    """Limit `a` to the interval from `a_min` to `a_max`, like ``numpy.clip``.

    Parameters
    ----------
    a : array_like
        The input.
    a_min, a_max : array_like or None
        The limits. None leaves that side open, and NaN anywhere gives NaN.
    out : ndarray, optional
        Where to write the result.
    min, max : array_like or None, optional
        Other names for the limits.
    **kwargs
        The other keywords of a ufunc, such as ``where`` and ``dtype``.

    Returns
    -------
    ndarray or scalar
        Of the arguments' broadcast shape and common dtype.

    Examples
    --------
    >>> tc.clip([-5, 3, 12], 0, 10)
    array([ 0,  3, 10])
    """
    if a_min is UNSET and a_max is UNSET:
        a_min, a_max = (None if limit is UNSET else limit for limit in (min, max))
    elif a_min is UNSET or a_max is UNSET:
        raise TypeError("clip() needs both a_min and a_max; pass None for an open side")
    elif min is not UNSET or max is not UNSET:
        raise InvalidInputError("clip: give a_min and a_max, or min and max, not both")

    if type(a) is not np.ndarray and not isinstance(a, devices.DeviceArrayBase):
        if array_types.ufunc_overriders((a,)) or array_types.function_overriders((a,)):
            reason = f"{type(a).__name__} has its own clip"
            return fallback.fall_back("clip", reason, np.clip, a, a_min, a_max, out, **kwargs)
        a = np.asanyarray(a)
    if a.dtype.kind in "iu":
        # A Python integer beyond the dtype's range cannot limit anything.
        limits = np.iinfo(a.dtype)
        a_min = None if type(a_min) is int and a_min <= limits.min else a_min
        a_max = None if type(a_max) is int and a_max >= limits.max else a_max
    if a_min is None:
        return minimum(a, a if a_max is None else a_max, out=out, **kwargs)
    if a_max is None:
        return maximum(a, a_min, out=out, **kwargs)
    return _clip(a, a_min, a_max, out=out, **kwargs)


@_composite(
    _where, np.where, _nonzero, exact=True, dask="elementwise.where", unconverted=("condition",)
)
def where(
    condition: ArrayLike, x: ArrayLike = UNSET, y: ArrayLike = UNSET, /, out: Out = None
) -> Any:
    """Choose from `x` where `condition` is true and from `y` elsewhere, like ``numpy.where``.

    Parameters
    ----------
    condition : array_like
        Given alone, it returns the indices of its nonzero elements.
    x, y : array_like
        The values to choose from, which broadcast with `condition`.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray
        If an argument is a masked array, so is the result. It is masked where the condition or the
        chosen element is.

    Examples
    --------
    >>> tc.where([True, False, True], [1, 2, 3], 0)
    array([1, 0, 3])
    """
    if y is UNSET:
        if x is not UNSET or out is not None:
            raise InvalidInputError("where: either both or neither of x and y should be given")
        if devices.runs_on_gpu(condition) or array_types.function_overriders((condition,)):
            return fallback.fall_back("where", "a single argument", np.where, condition)
        return _nonzero()(np.asarray(condition))
    inputs: Any = (condition, x, y)
    if any(isinstance(argument, devices.DeviceArrayBase) for argument in (*inputs, out)):
        return _where(*inputs, out)
    if not all(type(argument) in _PLAIN_TYPES for argument in inputs):
        if out is None and array_types.function_overriders(inputs):
            return fallback.fall_back("where", "an __array_function__", np.where, *inputs)
        if any(array_types.is_masked(argument) for argument in inputs):
            return _masked_where(inputs, out)
        inputs = [v if type(v) in (*_PLAIN_TYPES, complex) else np.asarray(v) for v in inputs]
    result = _where(*inputs, out)
    return np.asarray(result) if out is None else result


def _numpy_where(condition: Any, x: Any, y: Any, out: Any = None) -> Any:
    result = np.where(condition, x, y)
    if out is None:
        return result
    check_cast_to_out("where", result.dtype, out.dtype, "same_kind")
    np.copyto(out, result)
    return out


_where._numpy_func = _numpy_where


def _masked_where(inputs: tuple[Any, ...], out: Any) -> Any:
    condition, x, y = (v.data if array_types.is_masked(v) else v for v in inputs)
    hidden, x_hidden, y_hidden = map(np.ma.getmaskarray, inputs)
    mask = where(hidden, True, where(condition, x_hidden, y_hidden))
    values = where(condition, x, y, out)
    if out is None:
        return np.ma.MaskedArray(values, mask)
    if array_types.is_masked(out):
        out.mask = np.broadcast_to(mask, out.shape)
    return out
