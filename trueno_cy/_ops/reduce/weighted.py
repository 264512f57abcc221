"""`average` and `vdot`, and the words for each of their errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Axes, Shape
from trueno_cy._ops.reduce import inner
from trueno_cy._ops.reduce.api import mean
from trueno_cy._ops.reduce.call import reduce
from trueno_cy._ops.reduce.table import REDUCERS, dtypes_of
from trueno_cy.errors import ShapeError

__all__ = ["average", "vdot"]


class Average(inner.AverageOperation, PythonOperation):
    """The public `average`."""

    def __init__(self, function: Callable[..., Any], numpy_func: Callable[..., Any]) -> None:
        PythonOperation.__init__(self, function, numpy_func)
        self._mean = mean


class Vdot(inner.VdotOperation, PythonOperation):
    """The public `vdot`."""


def _aligned(weights: NDArray[Any], shape: Shape, axes: Shape | None) -> NDArray[Any]:
    """Return the weights with the axes of the array."""
    if weights.shape == shape:
        return weights
    shapes = f"average: weights has shape {weights.shape}, but a has {shape}"
    if axes is None:
        raise TypeError(f"{shapes}, so an axis must be given")
    if weights.shape != tuple(shape[axis] for axis in axes):
        raise ShapeError(f"{shapes}, and the axes are {axes}")
    in_order = weights.transpose(np.argsort(axes))
    return np.expand_dims(in_order, tuple(axis for axis in range(len(shape)) if axis not in axes))


@operation(np.average, Average, inputs=3, flops=(2, 2))
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, as accurate as `dot`, and with no array of products.

    Parameters
    ----------
    a : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to reduce; by default, all.
    weights : array_like, optional
        Of the shape of `a`, or of its shape along `axis`. By default all are 1.
    returned : bool, optional
        Whether to return the sum of the weights too.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray, scalar or tuple
        Of the shape and dtype that ``numpy.average`` gives.

    Examples
    --------
    >>> tc.average([[1, 2], [3, 6]], axis=0, weights=[3, 1])
    array([1.5, 3. ])
    """
    x = host_array(a, "__array_function__")
    given = None if weights is None else host_array(weights, "__array_function__")
    if devices.runs_on_gpu(x, given) or x.ndim == 0 or x.size == 0:
        raise Unsupported("a GPU, a scalar or an empty array")
    listed: Any = tuple(axis) if isinstance(axis, list) else axis
    axes = validation.axes_of("average", listed, x.ndim)
    keepdims = validation.flag("average", "keepdims", keepdims)
    if given is None:
        result = reduce("average", x, axes, None, keepdims, row="mean")
        total = result.dtype.type(x.size / result.size)
    else:
        given = _aligned(given, x.shape, None if axis is None else axes)
        found = inner.weighted_mean(x, given, sum(1 << i for i in axes), keepdims)
        if found is None:
            raise Unsupported("weights that sum to zero, or a dtype with no kernel")
        result, total = found
    if not returned:
        return result
    return result, (
        total if total.shape == result.shape else np.broadcast_to(total, result.shape).copy()
    )


@operation(np.vdot, Vdot, dtypes=dtypes_of(REDUCERS["dot"]), inputs=2, flops=(2, 2))
def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    """The sum of ``conj(a) * b`` over the flattened arrays, as accurate as `dot`.

    Parameters
    ----------
    a, b : array_like
        Two arrays with the same number of elements.

    Returns
    -------
    scalar
        Of their common dtype.

    Examples
    --------
    >>> tc.vdot([1j, 2], [1j, 3])
    np.complex128(7+0j)
    """
    x, y = host_array(a, "__array_function__"), host_array(b, "__array_function__")
    if x.size != y.size:
        raise ShapeError(f"vdot: a has {x.size} elements, but b has {y.size}")
    if devices.runs_on_gpu(x, y) or (result := inner.flat_product(x, y)) is None:
        raise Unsupported(f"{x.dtype} and {y.dtype} of shape {x.shape}")
    return result
