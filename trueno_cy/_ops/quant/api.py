"""Rounding a matrix to a format."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._ops.quant import cpu, formats
from trueno_cy._ops.quant.matrix import QuantizedMatrix
from trueno_cy.errors import DeviceArgumentError, InvalidInputError, ShapeError

_PIECE = 32768  # columns at once, so that a copy of a panel's rows stays small


def quantize(w: ArrayLike, format: str) -> QuantizedMatrix:
    """Round a matrix to one of GGUF's formats.

    The bytes are the same on every machine. The work is always the CPU's.

    Parameters
    ----------
    w : array_like
        The matrix. Each row is cut into blocks, so its length must be a multiple of 256 for the
        k-formats, and of 32 for the other q-formats. NaN, inf, and values too large for the format
        raise `InvalidInputError`.
    format : str
        One of ``tc.quant.FORMATS``, such as "f16", "q8_0" or "q4_k".

    Returns
    -------
    QuantizedMatrix
        The packed weights, for `nn.linear`.

    Examples
    --------
    >>> tc.quant.quantize(np.ones((4, 64)), "q8_0")
    QuantizedMatrix(shape=(4, 64), format='q8_0')
    """
    kind = formats.format_named("quantize", format)
    if isinstance(w, devices.DeviceArrayBase):
        raise DeviceArgumentError(
            "quantize: w is on the device: quantize on the host, then call tc.gpu.asarray()"
        )
    if array_types.is_masked(w):
        raise TypeError("quantize: w is a masked array, and the formats have no mask: fill it")
    array = numeric_array("quantize", "w", w)
    if array.ndim != 2:
        raise ShapeError(f"quantize: w must be a matrix, got shape {array.shape}")
    rows, columns = array.shape
    kind.check_width("quantize", "w", columns)

    matrix = QuantizedMatrix._over(formats.new_panels(kind, rows, columns), kind, (rows, columns))
    for start in range(0, columns if rows else 0, _PIECE):
        piece = matrix._columns(start, min(start + _PIECE, columns))
        for chunk in formats.row_chunks(rows, 4 * piece.shape[1]):
            given = array[chunk, start : start + _PIECE]
            with np.errstate(all="ignore"):
                values = np.require(given, np.float32, ("C", "A"))
            if not cpu.encode(piece, chunk.start, values):
                raise _refusal(given, chunk.start, start, kind)
    return matrix


def _refusal(given: NDArray[Any], top: int, left: int, format: formats.Format) -> InvalidInputError:
    row, column = np.unravel_index(np.abs(given, dtype=np.float64).argmax(), given.shape)
    value = given[row, column]
    reason = "it overflows" if format.terms == 1 else "its block's scale overflows float16"
    cause = f"too large for {format.name}: {reason}" if np.isfinite(value) else "not finite"
    return InvalidInputError(
        f"quantize: w[{top + row}, {left + column}] is {value}, which is {cause}"
    )
