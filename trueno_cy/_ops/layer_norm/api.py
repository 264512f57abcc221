"""RMS and layer normalisation."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import kernel_dtype, numeric_array, prepare_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops import nn_calls
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.layer_norm.cpu import NormOperation, normalise
from trueno_cy._ops.reduce.normalization import _with_mask
from trueno_cy.errors import InvalidInputError, ShapeError


class _RmsNorm(NormOperation, PythonOperation):
    pass


class _LayerNorm(_RmsNorm):
    def __init__(self, function: Callable[..., Any], numpy_func: None) -> None:
        super().__init__(function, numpy_func)
        self._centres = True


@fork("norm")
def _run(
    x: Any, weight: Any, bias: Any, eps: float, centres: bool, dtype: np.dtype[Any], out: Any
) -> Any:
    result = prepare_out(x.shape, dtype, out, over=x, beside=(weight, bias))
    weight, bias = (v if v is None else np.asarray(v, result.dtype, "C") for v in (weight, bias))
    normalise(result.reshape(-1), x, weight, bias, eps, centres)
    return nn_calls.cast_to_out(result, dtype, out)


@operation(kind=_RmsNorm, inputs=2, flops=(4, 4), gpu=_run, dask="rows.norm")
def rms_norm(
    x: ArrayLike, weight: ArrayLike | None = None, eps: float = 1e-5, *, out: Out = None
) -> Any:
    """``x / sqrt(mean(x**2) + eps) * weight`` along the last axis.

    The relative error is within 32 machine epsilons at any length and scale: the squares neither
    overflow nor underflow.

    Parameters
    ----------
    x : array_like
        The input.
    weight : array_like, optional
        A vector of the length of the last axis.
    eps : float, optional
        It is added to the mean square.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`.

    Examples
    --------
    >>> tc.nn.rms_norm([1.0, 7.0], eps=0).round(4)
    array([0.2, 1.4])
    """
    return _norm("rms_norm", x, weight, None, eps, out, centres=False)


@operation(kind=_LayerNorm, inputs=3, flops=(8, 8), gpu=_run, dask="rows.norm")
def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
    *,
    out: Out = None,
) -> Any:
    """``(x - mean(x)) / sqrt(var(x) + eps) * weight + bias`` along the last axis.

    Before `weight` and `bias` are applied, the error is within 32 machine epsilons of the larger
    of 1 and the result, whatever the mean and the scale.

    Parameters
    ----------
    x : array_like
        The input.
    weight, bias : array_like, optional
        Vectors of the length of the last axis.
    eps : float, optional
        It is added to the variance.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`.

    Examples
    --------
    >>> tc.nn.layer_norm([1.0, 3.0], eps=0)
    array([-1.,  1.])
    """
    return _norm("layer_norm", x, weight, bias, eps, out, centres=True)


def _vector(function: str, name: str, value: Any, width: int) -> Any:
    if value is None:
        return None
    vector = nn_calls.unmasked_array(function, name, value)
    if vector.shape != (width,):
        raise ShapeError(
            f"{function}: {name} must have shape ({width},), the last axis of x, got {vector.shape}"
        )
    return vector


def _norm(function: str, x: Any, weight: Any, bias: Any, eps: Any, out: Any, centres: bool) -> Any:
    devices.is_on_device(function, {"x": x, "weight": weight, "bias": bias, "out": out})
    array = numeric_array(function, "x", x)
    if array.ndim == 0:
        raise ShapeError(f"{function}: x must have an axis to normalise, got a scalar")
    weight = _vector(function, "weight", weight, array.shape[-1])
    bias = _vector(function, "bias", bias, array.shape[-1])
    eps = validation.real_scalar(function, "eps", eps)
    if not 0 <= eps < math.inf:
        raise InvalidInputError(f"{function}: eps must be finite and not negative, got {eps}")
    inputs = [a for a in (array, weight, bias) if a is not None]
    dtype = nn_calls.result_dtype(function, inputs, out, array.shape)

    if array_types.is_masked(x):
        result = _of_visible(x, weight, bias, eps, centres, kernel_dtype(dtype))
        return _with_mask(nn_calls.cast_to_out(result, dtype, out), np.ma.getmaskarray(x), out)
    return _run(array, weight, bias, eps, centres, dtype, out)


def _of_visible(
    x: Any, weight: Any, bias: Any, eps: float, centres: bool, dtype: np.dtype[Any]
) -> Any:
    """Normalise the elements that are not masked. Rows with equally many go together."""
    result, visible = np.array(x.data, dtype), ~np.ma.getmaskarray(x)
    counts = visible.sum(-1, keepdims=True)
    for count in np.unique(counts[counts > 0]):
        chosen = visible & (counts == count)
        rows = result[chosen].reshape(-1, count)
        result[chosen] = _run(rows, None, None, eps, centres, dtype, None).reshape(-1)
    return elementwise.fma(result, 1 if weight is None else weight, -0.0 if bias is None else bias)
