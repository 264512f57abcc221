"""Two-dimensional convolution and correlation."""

from __future__ import annotations

import math
from typing import Any, Literal

from numpy.typing import ArrayLike

from trueno_cy._dispatch.operation import operation
from trueno_cy._ops.convolve.call import Convolution, correlate, slide

__all__ = ["convolve2d", "correlate2d"]


_SHARED: dict[str, Any] = {
    "dtypes": ("float32", "float64", "int64"),
    "inputs": 2,
    "flops": lambda a, b, size: 2 * size * min(math.prod(a), math.prod(b)),
    "gpu": correlate,
}


@operation(kind=Convolution, dask="windows.convolve", **_SHARED)
def convolve2d(
    image: ArrayLike,
    kernel: ArrayLike,
    mode: Literal["full", "valid", "same"] = "full",
    boundary: Literal["fill", "wrap", "symm"] = "fill",
    fillvalue: complex = 0,
) -> Any:
    """Convolve two matrices, as ``scipy.signal.convolve2d`` does.

    Parameters
    ----------
    image, kernel
        The result has their common dtype, and integers wrap. SciPy's `in1` and `in2` work too.
    mode
        "full" gives every overlap, "same" the middle of that in the shape of `image`, and
        "valid" only the places where one matrix lies inside the other.
    boundary
        Beyond its edges, `image` is `fillvalue` ("fill"), repeats ("wrap") or is mirrored ("symm").
    fillvalue
        Is cast to the result's dtype.
    """
    return slide("convolve2d", image, kernel, mode, boundary, fillvalue, flips=True)


@operation(kind=Convolution, dask="windows.correlate", **_SHARED)
def correlate2d(
    image: ArrayLike,
    kernel: ArrayLike,
    mode: Literal["full", "valid", "same"] = "full",
    boundary: Literal["fill", "wrap", "symm"] = "fill",
    fillvalue: complex = 0,
) -> Any:
    """Cross-correlate two matrices, as ``scipy.signal.correlate2d`` does.

    The arguments are those of `convolve2d`. The kernel is not flipped, and a complex one is
    conjugated.
    """
    return slide("correlate2d", image, kernel, mode, boundary, fillvalue, flips=False)
