"""The parts of complex numbers, and their angle."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.elementwise import cpu
from trueno_cy._ops.elementwise.api import multiply
from trueno_cy._ops.elementwise.function import Function, fields_of
from trueno_cy._ops.elementwise.table import OPS

__all__ = ["angle", "imag", "real"]

_angle = Function(OPS["angle"], __name__)
_OF_VIEWS: dict[str, Any] = {
    "dtypes": OPS["conjugate"].dtypes,
    "flops": (0, 0),
    "unconverted": ("val",),
}


class _Part(cpu.PartOperation, PythonOperation):
    """The public `real` and `imag`."""


class _Angle(cpu.WrappingOperation, PythonOperation):
    """The public `angle`, which is its row when it gets just an array."""

    def __init__(self, *arguments: Any) -> None:
        PythonOperation.__init__(self, *arguments)
        cpu.WrappingOperation.__init__(self, _angle)


@operation(np.real, _Part, exact=True, **_OF_VIEWS)
def real(val: ArrayLike) -> Any:
    """Return the real parts, like ``numpy.real``.

    Parameters
    ----------
    val : array_like
        The input.

    Returns
    -------
    ndarray or scalar
        A view of a complex array, so writing into it changes `val`. A real array comes back.

    Examples
    --------
    >>> tc.real([1 + 2j, 3j])
    array([1., 0.])
    """
    return val.real if hasattr(val, "real") else np.asanyarray(val).real


@operation(np.imag, _Part, exact=True, **_OF_VIEWS)
def imag(val: ArrayLike) -> Any:
    """Return the imaginary parts, like ``numpy.imag``.

    Parameters
    ----------
    val : array_like
        The input.

    Returns
    -------
    ndarray or scalar
        A view of a complex array, so writing into it changes `val`. A real array gives zeros.

    Examples
    --------
    >>> tc.imag([1 + 2j, 3j])
    array([2., 3.])
    """
    return val.imag if hasattr(val, "imag") else np.asanyarray(val).imag


@operation(np.angle, _Angle, **fields_of(OPS["angle"]) | {"dask": None})
def angle(z: ArrayLike, deg: bool = False) -> Any:
    """Return the angle from the positive real axis, like ``numpy.angle``.

    The error is at most 2 ULP. On the negative real axis, the sign of the imaginary zero chooses
    between pi and -pi.

    Parameters
    ----------
    z : array_like
        Complex or real numbers.
    deg : bool, optional
        Whether to give degrees instead of radians.

    Returns
    -------
    ndarray or scalar
        Of the dtype of the real part of `z`. Integers give a float dtype.

    Examples
    --------
    >>> tc.angle([1, 1j, -1 - 1j], deg=True)
    array([   0.,   90., -135.])
    """
    if not isinstance(z, devices.DeviceArrayBase):
        if array_types.function_overriders((z,)):
            raise Unsupported(f"an argument of type {type(z).__name__}")
        z = np.asanyarray(z)
        if type(z) is not np.ndarray or not _angle._resolve((z.dtype,)):
            raise NoKernel(f"no kernel for {type(z).__name__} of {z.dtype}")
    return multiply(_angle(z), 180 / np.pi) if deg else _angle(z)
