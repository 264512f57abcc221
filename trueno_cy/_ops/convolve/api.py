"""Convolution and correlation of vectors and of matrices."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.convolve import call, vectors
from trueno_cy._ops.convolve.call import Convolution, Correlation, slide
from trueno_cy._ops.convolve.vector_call import slide_vectors

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d"]


_SHARED: dict[str, Any] = {
    "dtypes": ("float32", "float64", "int64", "complex64", "complex128"),
    "inputs": 2,
    "flops": lambda a, b, size: 2 * size * min(math.prod(a), math.prod(b)),
}
Mode = Literal["full", "valid", "same"]


class Convolve(vectors.ConvolveOperation, PythonOperation):
    """The public `convolve`."""


class Correlate(vectors.CorrelateOperation, PythonOperation):
    """The public `correlate`."""


@operation(np.convolve, Convolve, **_SHARED)
def convolve(a: ArrayLike, v: ArrayLike, mode: Mode = "full") -> Any:
    """Convolve two vectors, as ``numpy.convolve`` does.

    The error is within 32 eps times the sum of the products' magnitudes, at any length.

    Parameters
    ----------
    a, v : array_like
        Two vectors, in either order.
    mode : {"full", "same", "valid"}, optional
        "full" gives every overlap, "same" the middle of that with the length of the longer vector,
        and "valid" only the places where one vector lies inside the other.

    Returns
    -------
    ndarray
        Of the vectors' common dtype. Integers wrap.

    Examples
    --------
    >>> tc.convolve([1, 4, 9], [1, -1])
    array([ 1,  3,  5, -9])
    """
    return slide_vectors("convolve", a, v, mode, flips=True)


@operation(np.correlate, Correlate, **_SHARED)
def correlate(a: ArrayLike, v: ArrayLike, mode: Mode = "valid") -> Any:
    """Cross-correlate two vectors, as ``numpy.correlate`` does, and as accurately as `convolve`.

    Parameters
    ----------
    a, v : array_like
        Two vectors. `v` is not flipped, and is conjugated if it is complex.
    mode : {"valid", "same", "full"}, optional
        As for `convolve`, but with another default.

    Returns
    -------
    ndarray
        Of the vectors' common dtype. Integers wrap.

    Examples
    --------
    >>> tc.correlate([1, 4, 9], [1, -1])
    array([-3, -5])
    """
    return slide_vectors("correlate", a, v, mode, flips=False)


@operation(kind=Convolution, gpu=call.correlate, dask="windows.convolve", **_SHARED)
def convolve2d(
    image: ArrayLike,
    kernel: ArrayLike,
    mode: Mode = "full",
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


@operation(kind=Correlation, gpu=call.correlate, dask="windows.correlate", **_SHARED)
def correlate2d(
    image: ArrayLike,
    kernel: ArrayLike,
    mode: Mode = "full",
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
