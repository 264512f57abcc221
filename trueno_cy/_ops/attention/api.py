"""Scaled dot-product attention."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import ArrayLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import prepare_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out, Shape
from trueno_cy._ops import nn_calls
from trueno_cy._ops.attention.cpu import AttentionOperation, attend
from trueno_cy.errors import InvalidInputError, ShapeError


class _Attention(AttentionOperation, PythonOperation):
    pass


@fork("attention")
def _run(
    q: Any,
    k: Any,
    v: Any,
    mask: Any,
    causal: bool,
    scale: float,
    shape: Shape,
    dtype: Any,
    out: Any,
) -> Any:
    result = prepare_out(shape, dtype, out, beside=(q, k, v, mask))
    attend(q, k, v, mask, result, causal, scale)
    return nn_calls.cast_to_out(result, dtype, out)


def _flops(q: Shape, k: Shape, size: int) -> int:
    return 2 * (math.prod(q) + size) * math.prod(k[-2:-1])


@operation(kind=_Attention, inputs=4, unconverted=("mask",), flops=_flops, gpu=_run)
def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    mask: ArrayLike | None = None,
    causal: bool = False,
    scale: float | None = None,
    *,
    out: Out = None,
) -> Any:
    """``softmax(scale * q @ k.T + mask) @ v`` for each head, in memory linear in the lengths.

    Keys and values that are hidden, by False or ``-inf``, never reach the result, and a query that
    sees none gives 0. For float32 inputs of size 1 the error is within 1e-5.

    Parameters
    ----------
    q, k, v : array_like
        Of shape ``(..., heads, length, head_dim)`` and any strides. The leading axes broadcast. `k`
        and `v` may have fewer heads, each of which serves a run of query heads, and `v` may have
        another head_dim.
    mask : array_like, optional
        It broadcasts to ``(..., heads, queries, keys)``. It is bool, with True where a query
        attends, or a float that is added to the scores.
    causal : bool, optional
        If true, the last query sees every key and each earlier one a key less, as a KV cache needs.
    scale : float, optional
        By default ``head_dim ** -0.5``.
    out : ndarray, optional
        Where to write the result. It may be a strided view.

    Returns
    -------
    ndarray
        Of the shape of `q`, with the head_dim of `v`.

    Examples
    --------
    >>> q = k = np.zeros((1, 2, 4))  # one head and two positions, with equal scores
    >>> tc.nn.attention(q, k, [[[10.0], [20.0]]], causal=True).ravel()
    array([10., 15.])
    """
    devices.is_on_device("attention", {"q": q, "k": k, "v": v, "mask": mask, "out": out})
    inputs = [_heads(name, value) for name, value in (("q", q), ("k", k), ("v", v))]
    rows = _rows_of(*(array.shape for array in inputs))
    queries, keys, values = inputs
    bias = None if mask is None else _checked_mask(mask, (*rows, keys.shape[-2]))
    causal = validation.flag("attention", "causal", causal)
    if scale is None:
        scale = 1 / math.sqrt(max(keys.shape[-1], 1))
    elif not math.isfinite(scale := validation.real_scalar("attention", "scale", scale)):
        raise InvalidInputError(f"attention: scale must be finite, got {scale}")
    shape = (*rows, values.shape[-1])
    dtype = nn_calls.result_dtype("attention", inputs, out, shape)
    return _run(queries, keys, values, bias, causal, scale, shape, dtype, out)


def _heads(name: str, value: Any) -> Any:
    array = nn_calls.unmasked_array("attention", name, value)
    if array.ndim < 3:
        raise ShapeError(
            f"attention: {name} must have shape (..., heads, length, head_dim), got {array.shape}"
        )
    return array


@validation.cached_plan
def _rows_of(q: Shape, k: Shape, v: Shape) -> Shape:
    """Check the shapes against each other, and return ``(..., heads, queries)``."""
    if q[-1] != k[-1]:
        raise ShapeError(f"attention: q and k must have one head_dim, got shapes {q} and {k}")
    if k[-3:-1] != v[-3:-1]:
        raise ShapeError(
            f"attention: k and v must have the same heads and length, got shapes {k} and {v}"
        )
    if q[-3] % k[-3] if k[-3] else q[-3]:
        raise ShapeError(
            f"attention: the {k[-3]} heads of k and v must divide the {q[-3]} heads of q"
        )
    batches = {"q's batch": q[:-3], "k's batch": k[:-3], "v's batch": v[:-3]}
    return (*validation.broadcast_shape("attention", batches), *q[-3:-1])


def _checked_mask(mask: Any, scores: Shape) -> Any:
    array = nn_calls.unmasked_array("attention", "mask", mask)
    if array.dtype.kind not in "bf":
        raise TypeError(
            f"attention: mask has dtype {array.dtype}, but must be bool (True attends) "
            "or a float to add to the scores"
        )
    if not validation.broadcasts_to(array.shape, scores):
        raise ShapeError(
            f"attention: mask of shape {array.shape} does not broadcast to {scores}, "
            "which is (..., heads, queries, keys)"
        )
    return array
