"""`bincount`, and the words for each of its errors."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.bincount import cpu
from trueno_cy.errors import InvalidInputError, ShapeError

__all__ = ["bincount"]


class Bincount(cpu.BincountOperation, PythonOperation):
    """The public `bincount`."""


@operation(np.bincount, Bincount, dtypes=("int64",), inputs=2)
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> NDArray[Any]:
    """Count how often each integer from 0 occurs, like ``numpy.bincount``.

    Parameters
    ----------
    x : array_like
        A vector of integers, none of them negative.
    weights : array_like, optional
        What each element of `x` adds to its bin, in place of 1.
    minlength : int, optional
        The fewest bins to return.

    Returns
    -------
    ndarray
        A bin for each integer up to the largest: int64 counts, or float64 sums of the weights.

    Examples
    --------
    >>> tc.bincount([0, 3, 1, 3])
    array([1, 1, 0, 2])
    >>> tc.bincount([0, 1, 1], weights=[0.5, 2, 3], minlength=3)
    array([0.5, 5. , 0. ])
    """
    indices = host_array(x, "bincount")
    terms = None if weights is None else host_array(weights, "bincount")
    if devices.runs_on_gpu(indices, terms):
        raise Unsupported("counting")
    if indices.size == 0 and not isinstance(x, np.ndarray):
        indices = indices.astype(np.int64)  # an empty list has no dtype of its own
    if indices.ndim != 1:
        raise ShapeError(f"bincount: x must have one axis, got shape {indices.shape}")
    if indices.dtype.kind not in "biu":
        raise TypeError(f"bincount: x has dtype {indices.dtype}, but integers are needed")
    if not hasattr(minlength, "__index__"):
        raise TypeError(f"bincount: minlength must be an integer, got {minlength!r}")
    if (minlength := operator.index(minlength)) < 0:
        raise InvalidInputError(f"bincount: minlength must not be negative, got {minlength}")
    if terms is not None and not validation.is_numeric(terms.dtype):
        raise NoKernel(f"no kernel for weights of {terms.dtype}")
    if terms is not None and terms.shape != indices.shape:
        raise ShapeError(f"bincount: weights has shape {terms.shape}, but x has {indices.shape}")
    result = cpu.count(indices, terms, minlength)
    if result is None:
        held = indices.min() if indices.min() < 0 else indices.max()
        raise InvalidInputError(f"bincount: x holds {held}, which is negative or too large")
    return result
