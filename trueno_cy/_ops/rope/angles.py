"""What `nn.rope` and the GPU's RoPE kernels share: the checks, and each pair's angle."""

import decimal
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.validation import Shape
from trueno_cy.errors import InvalidInputError, ShapeError

LAST_POSITION = 2**32 - 1
_DIGITS = 50


def checked_theta(function: str, theta: Any) -> float:
    value = validation.real_scalar(function, "theta", theta)
    if not 0 < value < math.inf:
        raise InvalidInputError(f"{function}: theta must be positive and finite, got {value}")
    return value


def pairs_halves(function: str, layout: Any) -> bool:
    if not isinstance(layout, str) or layout not in ("interleaved", "half"):
        raise InvalidInputError(
            f"{function}: layout must be 'interleaved' or 'half', got {layout!r}"
        )
    return layout == "half"


def check_head_dim(function: str, head_dim: int) -> None:
    if head_dim % 2:
        raise ShapeError(f"{function}: head_dim must be even, to form pairs, got {head_dim}")


def _range_of(positions: Any) -> tuple[int, int]:
    if np.can_cast(positions.dtype, np.uint32) and isinstance(positions, devices.DeviceArrayBase):
        return 0, 0  # any value will do, so nothing need wait for the GPU
    return int(positions.min()), int(positions.max())


def checked_positions(function: str, name: str, positions: Any, rows: Shape) -> Any:
    """Return a Python int, or an integer array on either side that broadcasts to `rows`."""
    if type(positions) is int:
        lowest = highest = positions
    else:
        if array_types.hides_elements(positions):
            raise TypeError(f"{function}: {name} is a masked array, which leaves some out: fill it")
        positions = devices.as_array(positions)
        if positions.dtype.kind not in "iu" and positions.size:
            raise TypeError(f"{function}: {name} must be integers, got dtype {positions.dtype}")
        if positions.size != 1 and not validation.broadcasts_to(positions.shape, rows):
            raise ShapeError(
                f"{function}: {name} of shape {positions.shape} does not broadcast to {rows}, "
                "the shape of x without its heads and head_dim"
            )
        lowest, highest = _range_of(positions) if positions.size else (0, 0)
        if positions.size == 1:
            positions = lowest if type(positions) is np.ndarray else positions.reshape(())
    if lowest < 0:
        raise InvalidInputError(f"{function}: {name} must not be negative, got {lowest}")
    if highest > LAST_POSITION:
        raise InvalidInputError(f"{function}: {name} must be below 2**32, got {highest}")
    return positions


def _pi() -> decimal.Decimal:
    """By Gauss and Legendre's iteration, which doubles the digits each time."""
    a, b, t = decimal.Decimal(1), decimal.Decimal("0.5").sqrt(), decimal.Decimal("0.25")
    for step in range(decimal.getcontext().prec.bit_length()):
        a, b, t = (a + b) / 2, (a * b).sqrt(), t - 2**step * ((a - b) / 2) ** 2
    return (a + b) ** 2 / (4 * t)


@functools.lru_cache(maxsize=64)
def steps_of(head_dim: int, theta: float) -> NDArray[np.uint64]:
    """Return ``theta ** (-2 i / head_dim)`` radians for each pair, in units of 2**-64 turns.

    Decimal arithmetic gives every machine the same table.
    """
    base = decimal.Decimal.from_float(theta)
    steps = np.empty(head_dim // 2, np.uint64)
    with decimal.localcontext(decimal.Context(_DIGITS + max(0, -base.adjusted()), traps=[])):
        step, ratio = 2**63 / _pi(), (-2 * base.ln() / max(head_dim, 1)).exp()
        for pair in range(len(steps)):
            steps[pair], step = round(step) % 2**64, step * ratio
    steps.flags.writeable = False
    return steps
