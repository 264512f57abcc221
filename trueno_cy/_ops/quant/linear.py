"""Linear layers, on plain or quantized weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import prepare_out, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out, Shape
from trueno_cy._ops import nn_calls
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.matmul import api as products
from trueno_cy._ops.matmul.call import product_flops
from trueno_cy._ops.quant import cpu
from trueno_cy._ops.quant.matrix import QuantizedMatrix
from trueno_cy.errors import InvalidInputError, ShapeError

_FLOAT32 = np.dtype(np.float32)
_GATHERED_ELEMENTS = 1 << 19


class _Linear(cpu.LinearOperation, PythonOperation):
    def __init__(self, function: Callable[..., Any], numpy_func: None) -> None:
        super().__init__(function, numpy_func)
        self._matmul, self._add = products.matmul, elementwise.add


@fork("linear")
def _run(x: Any, weight: QuantizedMatrix, bias: Any, rounds: bool, out: Any) -> Any:
    result = prepare_out((*x.shape[:-1], weight.shape[0]), _FLOAT32, out, beside=(x, bias))
    bias = None if bias is None else _as_float32(bias)
    if result.size and weight.shape[1]:
        _fill(result, x, weight, bias, rounds)
    else:
        result[...] = 0 if bias is None else bias
    return result


@operation(kind=_Linear, inputs=3, flops=product_flops, gpu=_run, dask="rows.linear")
def linear(
    x: ArrayLike,
    weight: ArrayLike | QuantizedMatrix,
    bias: ArrayLike | None = None,
    activations: Literal["float32", "int8"] = "float32",
    *,
    out: Out = None,
) -> Any:
    """``x @ weight.T + bias``, with an array or a quantized matrix of weights.

    Parameters
    ----------
    x : array_like
        Of shape ``(..., in)``.
    weight : array_like or QuantizedMatrix
        Of shape ``(out, in)``. With an array, the dtype and the accuracy are those of `matmul`. A
        quantized matrix is read as it is packed: `x` and `bias` are taken as float32, and so is the
        result, whose rows do not depend on each other.
    bias : array_like, optional
        Of shape ``(out,)``.
    activations : {"float32", "int8"}, optional
        "int8" first rounds each 32 elements of a row of `x` to 255 levels, as llama.cpp does, and
        is several times faster on many rows. A row with NaN or inf then gives NaN. With
        floating-point weights, f32, f16 and bf16 included, it changes nothing.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray
        Of shape ``(..., out)``.

    Examples
    --------
    >>> weight = tc.quant.quantize([[1.0, 2.0], [3.0, 4.0]], "f16")
    >>> tc.nn.linear([10.0, 1.0], weight, bias=[0.5, 0.5])
    array([12.5, 34.5], dtype=float32)
    """
    devices.is_on_device("linear", {"x": x, "weight": weight, "bias": bias, "out": out})
    if not isinstance(activations, str) or activations not in ("float32", "int8"):
        raise InvalidInputError(
            f"linear: activations must be 'float32' or 'int8', got {activations!r}"
        )
    rows = nn_calls.unmasked_array("linear", "x", x)
    is_packed = isinstance(weight, QuantizedMatrix)
    matrix: Any = weight if is_packed else nn_calls.unmasked_array("linear", "weight", weight)
    offsets = None if bias is None else nn_calls.unmasked_array("linear", "bias", bias)
    shape = _result_shape(rows.shape, matrix.shape, None if offsets is None else offsets.shape)
    if out is not None:
        terms = (rows, matrix) if offsets is None else (rows, matrix, offsets)
        dtype = _FLOAT32 if is_packed else np.result_type(*(term.dtype for term in terms))
        validation.check_out("linear", out, shape)
        validation.check_cast_to_out("linear", dtype, out.dtype, "same_kind")
    if is_packed:
        return write_out(_times_packed(rows, matrix, offsets, activations == "int8", out), out)
    return write_out(_times_array(rows, matrix, offsets, out), out)


@validation.cached_plan
def _result_shape(x: Shape, weight: Shape, bias: Shape | None) -> Shape:
    if len(weight) != 2:
        raise ShapeError(f"linear: weight must have shape (out, in), got {weight}")
    outputs, inputs = weight
    needs = f"but weight of shape {weight} needs"
    if x[-1:] != (inputs,):
        raise ShapeError(f"linear: x has shape {x}, {needs} (..., {inputs})")
    if bias not in (None, (outputs,)):
        raise ShapeError(f"linear: bias has shape {bias}, {needs} ({outputs},)")
    return (*x[:-1], outputs)


def _times_array(x: Any, weight: Any, bias: Any, out: Any) -> Any:
    """Work in `out` where that changes nothing."""
    dtype = np.result_type(x.dtype, weight.dtype)
    keeps_dtype = bias is None or np.result_type(dtype, bias.dtype) == dtype
    suits = type(out) is np.ndarray and out.dtype == dtype and out.flags.carray and keeps_dtype
    in_place = suits and may_write_into(out, beside=(bias,))
    product = products.matmul(x, weight.T, out=out if in_place else None)
    if bias is None:
        return product
    return elementwise.add(product, bias, out=product if keeps_dtype else None)


def _times_packed(x: Any, weight: QuantizedMatrix, bias: Any, rounds: bool, out: Any) -> Any:
    """Sum very long rows by halves, so that the error does not grow with their length."""
    length = weight.shape[1]
    if length > cpu.LONGEST_ROW and x.size and weight.shape[0]:
        half = 1 << (length - 1).bit_length() - 1
        total = _times_packed(x[..., :half], weight._columns(0, half), None, rounds, None)
        rest = _times_packed(x[..., half:], weight._columns(half, length), None, rounds, None)
        elementwise.add(total, rest, out=total)
        return total if bias is None else elementwise.add(total, _as_float32(bias), out=total)
    return _run(x, weight, bias, rounds, out)


def _as_float32(array: Any) -> Any:
    if isinstance(array, devices.DeviceArrayBase):
        return cast(Any, array).astype(_FLOAT32, copy=False)
    with np.errstate(all="ignore"):
        return np.require(array, _FLOAT32, ("C", "A"))


def _fill(result: Any, x: Any, weight: QuantizedMatrix, bias: Any, rounds: bool) -> None:
    """Take `x` where it lies, or else gather a few of its rows at a time."""
    if cpu.times_packed(x, weight, bias, rounds, result) is not None:
        return
    if x.size <= _GATHERED_ELEMENTS:
        cpu.times_packed(_as_float32(x), weight, bias, rounds, result)
        return
    step = _GATHERED_ELEMENTS // math.prod(x.shape[1:])
    for first in range(0, len(x), step or 1):
        part = slice(first, first + step) if step else first
        _fill(result[part], x[part], weight, bias, rounds)
