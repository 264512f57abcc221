"""Checks the arguments of a two-dimensional convolution, and runs it as a correlation."""

import functools
import math
import numbers
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import empty_beside
from trueno_cy._dispatch.scipy_names import WithSciPyNames
from trueno_cy._dispatch.validation import is_numeric
from trueno_cy._ops.convolve import cpu
from trueno_cy._ops.convolve.cpu import BOUNDARIES, MODES, piece_of
from trueno_cy._ops.convolve.plan import Plan, as_summed, plan_of
from trueno_cy._runtime.allocator import new_result
from trueno_cy.errors import InvalidInputError

_FILL = BOUNDARIES["fill"]


class Convolution(WithSciPyNames):
    _our_names: ClassVar = {"in1": "image", "in2": "kernel"}
    _flips = True

    def _plan(
        self,
        image: Any,
        kernel: Any,
        mode: Any = "full",
        boundary: Any = "fill",
        fillvalue: Any = 0,
    ) -> Any:
        name, flips = self.__name__, self._flips
        _check_names(name, mode, boundary)
        plan, fill = _plan_and_fill(name, image, kernel, mode, boundary, fillvalue, flips)
        is_usual = image.size and kernel.size and is_numeric(fill.dtype) and not plan.swaps
        if not is_usual or piece_of(*kernel.shape) != kernel.shape:
            return None
        options: Any = flips, as_summed(fill), plan.boundary, *plan.margins
        return functools.partial(cpu.slide, *plan.shape, fill.dtype, *options)


class Correlation(Convolution):
    _flips = False


def _matrix(function: str, name: str, value: Any) -> NDArray[Any]:
    array: NDArray[Any] = devices.as_array(value)
    if not is_numeric(array.dtype) and array.dtype.char not in "FD":
        raise TypeError(
            f"{function}: {name} has dtype {array.dtype}, but a bool, an integer, "
            "or a real or complex float of at most double precision is needed"
        )
    return array


def _fill(function: str, fillvalue: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return `fillvalue` in the result's dtype."""
    if type(fillvalue) is int and fillvalue == 0:
        return np.zeros((), dtype)
    given = np.asarray(fillvalue)
    if given.size != 1:
        raise InvalidInputError(f"{function}: fillvalue must be a scalar, got shape {given.shape}")
    number = given.item()
    if isinstance(number, numbers.Real) or given.dtype.kind in ("fc" if dtype.kind == "c" else "f"):
        try:
            with np.errstate(all="ignore"):
                return np.array(number, dtype)
        except (OverflowError, ValueError):
            pass
    raise InvalidInputError(f"{function}: fillvalue {fillvalue!r} cannot be cast to {dtype}")


def _is_finite(a: NDArray[Any]) -> bool:
    return math.isfinite(a.min()) and math.isfinite(a.max())


def _correlate_reals(image: Any, weights: Any, fill: NDArray[Any], plan: Plan) -> NDArray[Any]:
    out = new_result(plan.shape, fill.dtype)
    # Much of a large kernel may lie over zeros, which add nothing unless a weight is NaN or inf.
    is_large = piece_of(*weights.shape) != weights.shape
    over_zeros = plan.margins != (0, 0) and plan.boundary == _FILL and not fill
    skips_fill = is_large and over_zeros and _is_finite(weights)
    sum_fill = as_summed(fill)
    cpu.correlate(image, weights, out, sum_fill, plan.boundary, *plan.margins, skips_fill)
    return out


def _correlate_complex(
    image: Any, weights: Any, fill: NDArray[Any], plan: Plan, conjugates: bool
) -> NDArray[Any]:
    """Add up the real correlations of the parts that exist."""
    images = [(image.real, fill.real)]
    if image.dtype.kind == "c":
        images.append((image.imag, fill.imag))
    elif fill.imag:
        images.append((np.broadcast_to(np.False_, image.shape), fill.imag))
    kernels = [weights.real, weights.imag] if weights.dtype.kind == "c" else [weights]
    out = np.zeros(plan.shape, fill.dtype)
    for i, (image_part, fill_part) in enumerate(images):
        for j, kernel_part in enumerate(kernels):
            target = out.real if i == j else out.imag
            combine = np.subtract if j and i != conjugates else np.add
            with np.errstate(all="ignore"):
                combine(target, _correlate_reals(image_part, kernel_part, fill_part, plan), target)
    return out


@fork("correlate")
def correlate(image: Any, weights: Any, fill: NDArray[Any], plan: Plan, conjugates: bool) -> Any:
    """The result has the dtype of `fill`."""
    if fill.dtype.kind == "c":
        return _correlate_complex(image, weights, fill, plan, conjugates)
    return _correlate_reals(image, weights, fill, plan)


def _check_names(function: str, mode: Any, boundary: Any) -> None:
    if not isinstance(mode, str) or mode not in MODES:
        raise InvalidInputError(f"{function}: mode must be 'full', 'valid' or 'same', got {mode!r}")
    if not isinstance(boundary, str) or boundary not in BOUNDARIES:
        raise InvalidInputError(
            f"{function}: boundary must be 'fill', 'wrap' or 'symm', got {boundary!r}"
        )


def _plan_and_fill(
    function: str, a: Any, b: Any, mode: str, boundary: str, fillvalue: Any, flips: bool
) -> tuple[Plan, NDArray[Any]]:
    plan = plan_of(function, a.shape, b.shape, mode, boundary, flips)
    dtype = np.promote_types(a.dtype, b.dtype).newbyteorder("=")
    return plan, _fill(function, fillvalue if BOUNDARIES[boundary] == _FILL else 0, dtype)


def slide(
    function: str, image: Any, kernel: Any, mode: str, boundary: str, fillvalue: Any, flips: bool
) -> Any:
    """Convolve if `flips`, else correlate."""
    _check_names(function, mode, boundary)
    devices.is_on_device(function, {"image": image, "kernel": kernel})
    a, b = _matrix(function, "image", image), _matrix(function, "kernel", kernel)
    plan, fill = _plan_and_fill(function, a, b, mode, boundary, fillvalue, flips)

    if plan.swaps:
        # A correlation of the swapped pair comes out reversed, unless both are reversed first.
        a, b = (b, a) if flips else (b[::-1, ::-1], a[::-1, ::-1])
    weights = b[::-1, ::-1] if flips else b
    if 0 in plan.shape or weights.size == 0:
        out = empty_beside(a, plan.shape, fill.dtype)
        out[...] = 0
    else:
        out = correlate(a, weights, fill, plan, not flips)

    if array_types.is_masked(image) or array_types.is_masked(kernel):
        return np.ma.MaskedArray(
            out, _reach_of_masks(function, image, kernel, mode, boundary, flips)
        )
    return out


def _reach_of_masks(
    function: str, image: Any, kernel: Any, mode: str, boundary: str, flips: bool
) -> Any:
    """Return which outputs have a masked element among their products."""
    every_weight = np.broadcast_to(np.True_, np.shape(kernel))
    reach = slide(function, np.ma.getmaskarray(image), every_weight, mode, boundary, 0, flips)
    if np.ma.is_masked(kernel):
        every_pixel = np.broadcast_to(np.True_, np.shape(image))
        reach |= slide(function, every_pixel, np.ma.getmaskarray(kernel), mode, boundary, 1, flips)
    return reach
