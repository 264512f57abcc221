"""Rotary position embedding."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import prepare_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops import nn_calls
from trueno_cy._ops.rope import angles
from trueno_cy._ops.rope.cpu import RopeOperation, rotate
from trueno_cy.errors import ShapeError


class _Rope(RopeOperation, PythonOperation):
    _steps_of = staticmethod(angles.steps_of)


@fork("rope")
def _run(
    x: Any, positions: Any, theta: float, halves: bool, precise: bool, dtype: Any, out: Any
) -> Any:
    result = prepare_out(x.shape, dtype, out, over=x)
    if x.size:
        if type(positions) is not int:
            positions = np.broadcast_to(positions, x.shape[:-2])
        positions = np.array(positions, np.uint32, order="C").reshape(-1)
        rotate(x, result, positions, angles.steps_of(x.shape[-1], theta), halves)
    return nn_calls.cast_to_out(result, dtype, out)


@operation(kind=_Rope, inputs=2, unconverted=("positions",), flops=(3, 3), gpu=_run)
def rope(
    x: ArrayLike,
    positions: ArrayLike,
    theta: float = 10000.0,
    layout: Literal["interleaved", "half"] = "interleaved",
    precise: bool = True,
    *,
    out: Out = None,
) -> Any:
    """Turn the pairs of each head by angles that grow with its position.

    Pair ``i`` turns by ``position * theta ** (-2 * i / head_dim)``, so that ``(a, b)`` becomes
    ``(a cos - b sin, a sin + b cos)``. In float32 the error is at most 3e-7 times the length of the
    pair, at any position.

    Parameters
    ----------
    x : array_like
        Of shape ``(..., heads, head_dim)``.
    positions : int or array_like
        Integers from 0 to 2**32 - 1, which broadcast to ``x.shape[:-2]``. For a device `x`, they
        may be on the host or on the device.
    theta : float, optional
        The base of the frequencies.
    layout : {"interleaved", "half"}, optional
        "interleaved" pairs elements ``2 i`` and ``2 i + 1``. "half" (GPT-NeoX) pairs ``i`` and ``i
        + head_dim / 2``.
    precise : bool, optional
        False lets a GPU use its own sine and cosine, with other bits and a bound of 2e-6.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray
        Of the shape of `x`. A float dtype stays, and integers give float64.

    Examples
    --------
    >>> tc.nn.rope([[1.0, 0.0]], 1).round(4)
    array([[0.5403, 0.8415]])
    """
    held_positions = positions if isinstance(positions, devices.DeviceArrayBase) else None
    devices.is_on_device("rope", {"x": x, "positions": held_positions, "out": out})
    array = nn_calls.unmasked_array("rope", "x", x)
    if array.ndim < 2:
        raise ShapeError(f"rope: x must have shape (..., heads, head_dim), got {array.shape}")
    angles.check_head_dim("rope", array.shape[-1])
    theta, halves = angles.checked_theta("rope", theta), angles.pairs_halves("rope", layout)
    precise = validation.flag("rope", "precise", precise)
    dtype = nn_calls.result_dtype("rope", [array], out, array.shape)
    positions = angles.checked_positions("rope", "positions", positions, array.shape[:-2])
    return _run(array, positions, theta, halves, precise, dtype, out)
