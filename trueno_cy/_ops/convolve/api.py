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
    image, kernel : array_like
        Two matrices. SciPy's names ``in1`` and ``in2`` work too.
    mode : {"full", "same", "valid"}, optional
        "full" gives every overlap, "same" the middle of that in the shape of `image`, and "valid"
        only the places where one matrix lies inside the other.
    boundary : {"fill", "wrap", "symm"}, optional
        Beyond its edges, `image` is `fillvalue` ("fill"), repeats ("wrap") or is mirrored ("symm").
    fillvalue : scalar, optional
        It is cast to the result's dtype.

    Returns
    -------
    ndarray
        Of the matrices' common dtype. Integers wrap.

    Examples
    --------
    >>> tc.convolve2d([[1, 4, 9]], [[1, -1]], mode="valid")
    array([[3, 5]])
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

    The kernel is not flipped, and a complex one is conjugated.

    Parameters
    ----------
    image, kernel : array_like
        Two matrices. SciPy's names ``in1`` and ``in2`` work too.
    mode, boundary, fillvalue : optional
        As for `convolve2d`.

    Returns
    -------
    ndarray
        Of the matrices' common dtype. Integers wrap.

    Examples
    --------
    >>> tc.correlate2d([[1, 4, 9]], [[1, -1]], mode="valid")
    array([[-3, -5]])
    """
    return slide("correlate2d", image, kernel, mode, boundary, fillvalue, flips=False)
