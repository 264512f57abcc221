"""Checks a transform's arguments, and lists the passes and loops that NumPy would use."""

from typing import Any, NamedTuple

import numpy as np
from numpy.fft import _pocketfft_umath as loops  # type: ignore[attr-defined]

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.fft.cpu import Transform
from trueno_cy._runtime.kernels import NUMPY_VERSION
from trueno_cy.errors import InvalidInputError

DType = np.dtype[Any]


class Kind(NamedTuple):
    name: str
    is_inverse: bool  # which decides how `norm` scales it
    takes_reals: bool = False  # along the last of its axes; then it gives half of the spectrum
    gives_reals: bool = False
    conjugates: bool = False  # the half spectrum
    has_many_axes: bool = False


class Plan(NamedTuple):
    passes: tuple[Transform, ...]
    shape: Shape
    dtype: DType


def _factor(kind: Kind, norm: str | None, n: int, real: DType) -> Any:
    """Unscaled, NumPy passes Python's 1, which takes part in the choice of a loop."""
    if norm == "ortho":
        return 1 / np.sqrt(real.type(n))
    return 1 / real.type(n) if kind.is_inverse != (norm == "forward") else 1


def _pass(
    kind: Kind, dtype: DType, axis: int, n: int, norm: str | None, is_halved: bool
) -> tuple[Transform, int, DType]:
    """Return a pass of length `n`, and the length and dtype of its result."""
    real = np.result_type(np.empty(0, dtype).real.dtype, 1.0)
    result, taken, made = np.result_type(real, 1j), n, n
    ufunc = loops.ifft if kind.is_inverse else loops.fft
    if is_halved and kind.takes_reals:
        ufunc, made = loops.rfft_n_odd if n % 2 else loops.rfft_n_even, n // 2 + 1
    elif is_halved and kind.gives_reals:
        ufunc, taken, result = loops.irfft, n // 2 + 1, real
    factor = _factor(kind, norm, n, real)
    given, _, computed = ufunc.resolve_dtypes((dtype, int if type(factor) is int else real, result))
    dtypes = (given, computed, result)
    return Transform(ufunc, dtypes, axis, taken, made, factor, kind.conjugates), made, result


def _lengths_and_axes(kind: Kind, shape: Shape, lengths: Any, axes: Any) -> list[tuple[int, int]]:
    name = kind.name
    if type(axes) is not int if not kind.has_many_axes else type(axes) is int:
        raise TypeError(f"{name}: {axes!r} is not what axis or axes takes")
    if not kind.has_many_axes:
        lengths, axes = None if lengths is None else (lengths,), (axes,)
    elif axes is None and lengths is not None:
        raise Unsupported("s without axes, which NumPy warns about")
    axes = range(len(shape)) if axes is None else axes
    axes = [validation.axes_of(name, axis, len(shape), many=False)[0] for axis in axes]
    if not axes:
        raise Unsupported("no axis")
    if lengths is None:
        lengths = [shape[axis] for axis in axes]
        lengths[-1] = 2 * (lengths[-1] - 1) if kind.gives_reals else lengths[-1]
    elif len(lengths) != len(axes):
        raise InvalidInputError(f"{name}: s and axes have different lengths: {lengths} and {axes}")
    elif kind.has_many_axes:
        lengths = [shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
    if min(lengths) < 1:
        raise InvalidInputError(
            f"{name}: Invalid number of FFT data points: {min(lengths)} is not positive"
        )
    return list(zip(lengths, axes, strict=True))


def plan(kind: Kind, shape: Shape, dtype: DType, lengths: Any, axes: Any, norm: str | None) -> Plan:
    """`lengths` and `axes` are None, integers or tuples of them."""
    steps = _lengths_and_axes(kind, shape, lengths, axes)
    if norm not in (None, "backward", "ortho", "forward"):
        raise InvalidInputError(
            f"{kind.name}: Invalid norm value {norm!r}: it must be 'backward', 'ortho' or 'forward'"
        )
    if not validation.is_numeric_or_complex(dtype) or dtype.char == "e":
        raise NoKernel(f"no kernel for {dtype.name}")
    if 0 in shape:
        raise Unsupported("an empty array")
    if kind.takes_reals and dtype.kind == "c":
        raise TypeError(f"{kind.name}: a has dtype {dtype}, but real numbers are needed")
    passes, result = [], list(shape)
    # The halved axis comes first if its reals are the input, and last if they are the result.
    places = list(range(len(steps))[:: 1 if kind.gives_reals else -1])
    if kind.takes_reals and NUMPY_VERSION < "2.2.0":
        places[1:] = places[:0:-1]  # those releases take the other axes in their own order
    for place in places:
        n, axis = steps[place]
        each, result[axis], dtype = _pass(kind, dtype, axis, n, norm, place == len(steps) - 1)
        passes.append(each)
    return Plan(tuple(passes), tuple(result), dtype)
