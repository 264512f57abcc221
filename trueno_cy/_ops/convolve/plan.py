"""A convolution as the correlation that the CPU and the GPU both compute."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.validation import Shape, cached_plan
from trueno_cy._ops.convolve.cpu import BOUNDARIES, MODES, extent_of
from trueno_cy.errors import ShapeError

Pair = tuple[int, int]


class Plan(NamedTuple):
    """``out[i, j] = sum(weights[p, q] * image[i + p - top, j + q - left])``."""

    shape: Pair
    margins: Pair  # top and left
    boundary: int
    swaps: bool  # the image lies inside the kernel, and so they change places


@cached_plan
def plan_of(
    function: str, image: Shape, kernel: Shape, mode: str, boundary: str, flips: bool
) -> Plan:
    both = f"image of shape {image} and kernel of shape {kernel}"
    if len(image) != 2 or len(kernel) != 2:
        raise ShapeError(
            f"{function}: image and kernel must be 2-D, got shapes {image} and {kernel}"
        )
    swaps = mode == "valid" and (image[0] < kernel[0] or image[1] < kernel[1])
    if swaps and (image[0] > kernel[0] or image[1] > kernel[1]):
        raise ShapeError(
            f"{function}: in 'valid' mode, one of {both} must be at least as large as the other "
            "in every dimension"
        )
    outer, inner = (kernel, image) if swaps else (image, kernel)
    rows, top = extent_of(outer[0], inner[0], MODES[mode], flips)
    columns, left = extent_of(outer[1], inner[1], MODES[mode], flips)
    if min(rows, columns) < 0:
        raise ShapeError(f"{function}: {both} are empty along the same axis")
    return Plan(
        (rows, columns), (top, left), BOUNDARIES["fill" if mode == "valid" else boundary], swaps
    )


def as_summed(fill: NDArray[Any]) -> NDArray[Any]:
    """Sums wrap, so every integer dtype can share one kernel."""
    return fill.astype(np.promote_types(fill.dtype, "f") if fill.dtype.kind == "f" else np.int64)
