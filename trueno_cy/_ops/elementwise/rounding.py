"""`round`, which turns its number of decimals into the scale of a row of the operation table."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operands import host_array, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.elementwise import cpu
from trueno_cy._ops.elementwise.api import rint
from trueno_cy._ops.elementwise.call import run_loop
from trueno_cy._ops.elementwise.function import Function
from trueno_cy._ops.elementwise.table import OPS, REAL

__all__ = ["round"]

_round_scaled = Function(OPS["round_scaled"], __name__)


class Round(cpu.RoundOperation, PythonOperation):
    """The public `round`."""

    _rint, _scaled = rint, _round_scaled


@operation(
    np.round,
    Round,
    exact=True,
    aliases=("around",),
    flops=OPS["round_scaled"].flops,
    gpu=run_loop,
    error_name="multiply",
    wraps_tensors=True,
)
def round(a: ArrayLike, decimals: int = 0, out: validation.Out = None) -> Any:
    """Round to a number of decimals, with ties to even and the results of ``numpy.round``.

    Parameters
    ----------
    a : array_like
        The numbers to round.
    decimals : int, optional
        The digits to keep after the point. A negative number rounds to tens, hundreds and so on.
    out : ndarray, optional
        An array of the shape of `a` that takes the result.

    Returns
    -------
    ndarray or scalar
        The rounded numbers, with the dtype of `a`.

    Examples
    --------
    >>> tc.round([0.125, 2.5, -1.006], 2)
    array([ 0.12,  2.5 , -1.01])
    >>> tc.round([15, 25, 1234], -1)
    array([  20,   20, 1230])
    """
    x = host_array(a, "round")
    is_on_device = devices.is_on_device("round", {"a": x, "out": out})
    if not hasattr(decimals, "__index__"):
        raise TypeError(f"round: decimals must be an integer, got {decimals!r}")
    decimals, is_integer = operator.index(decimals), x.dtype.kind in "iu"
    if not (is_integer or x.dtype.name in REAL):
        raise NoKernel(f"no kernel for {x.dtype.name}")
    scale = cpu.scale_of(decimals, x.dtype.name == "float32")
    if scale is None:
        raise Unsupported("a power of ten beyond the dtype's range")
    if out is not None:
        validation.check_out("round", out, x.shape)
        # NumPy takes each of its steps in the dtype of `out`.
        is_plain = is_on_device or type(out) in (np.ndarray, np.memmap)
        if not is_plain or out.dtype != x.dtype or (is_integer and decimals < 0):
            raise Unsupported("an out with rules of its own")
    if is_integer and decimals >= 0:
        return write_out(x if out is not None else x.astype(x.dtype), out)
    if decimals == 0:
        return rint(x, out=out)

    result = out
    if out is None and not is_on_device:
        order: Any = "F" if x.flags.fnc else "C"
        result = np.empty(x.shape, np.float64 if is_integer else x.dtype, order)
    result = _round_scaled(x, scale, out=result)
    if is_integer and (result := cpu.as_integers(result, x.dtype)) is None:
        raise Unsupported(f"a result beyond the range of {x.dtype.name}")
    return write_out(result, None) if out is None else out
