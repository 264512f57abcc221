"""Checks the arguments of a convolution of vectors, and takes complex ones apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.validation import is_numeric
from trueno_cy._ops.convolve import vectors
from trueno_cy._ops.convolve.cpu import MODES
from trueno_cy.errors import InvalidInputError, ShapeError


def _slide_reals(a: NDArray[Any], v: NDArray[Any], mode: int, flips: bool) -> NDArray[Any]:
    if (result := vectors.slide(a, v, mode, flips)) is None:
        raise Unsupported("a weight that is not finite")
    return result


def _slide_complex(a: NDArray[Any], v: NDArray[Any], mode: int, flips: bool) -> NDArray[Any]:
    """Add up the real convolutions of the parts that exist."""
    dtype = np.promote_types(a.dtype, v.dtype)
    signals, weights = ([x.real, x.imag] if x.dtype.kind == "c" else [x] for x in (a, v))
    out = None
    for i, signal in enumerate(signals):
        for j, weight in enumerate(weights):
            part = _slide_reals(signal, weight, mode, flips)
            out = np.zeros(part.shape, dtype) if out is None else out
            target = out.real if i == j else out.imag
            with np.errstate(all="ignore"):
                (np.subtract if j and i == flips else np.add)(target, part, target)
    assert out is not None
    return out


def slide_vectors(function: str, a: Any, v: Any, mode: Any, flips: bool) -> Any:
    """Convolve if `flips`, else correlate."""
    if not isinstance(mode, str):
        raise Unsupported("a mode that is no name")
    if mode not in MODES:
        raise InvalidInputError(f"{function}: mode must be 'full', 'valid' or 'same', got {mode!r}")
    x, y = host_array(a, "__array_function__"), host_array(v, "__array_function__")
    if devices.runs_on_gpu(x, y):
        raise Unsupported("vectors")
    if flips:
        x, y = np.atleast_1d(x, y)
    for name, vector in (("a", x), ("v", y)):
        if vector.ndim != 1 or vector.size == 0:
            raise ShapeError(
                f"{function}: {name} must have one axis and not be empty, got shape {vector.shape}"
            )
        if not is_numeric(vector.dtype) and vector.dtype.char not in "FD":
            raise NoKernel(f"no kernel for {vector.dtype}")
    if vectors.is_small_and_complex(x, y, MODES[mode]):
        raise NoKernel("a few complex numbers")
    is_complex = "c" in (x.dtype.kind, y.dtype.kind)
    return (_slide_complex if is_complex else _slide_reals)(x, y, MODES[mode], flips)
