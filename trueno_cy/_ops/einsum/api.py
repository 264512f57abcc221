"""`einsum`, `tensordot` and `cross`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.array_types import hides_elements
from trueno_cy._array.layout import may_write_into
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.operands import host_array, without_repeats, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out, Shape
from trueno_cy._ops.einsum import contraction, cpu, plan, subscripts
from trueno_cy._ops.einsum.contraction import Equation
from trueno_cy._runtime.allocator import new_result
from trueno_cy.errors import InvalidInputError, ShapeError

__all__ = ["cross", "einsum", "tensordot"]

_MINIATURE = 16  # labels, beyond which NumPy's loops take long even on axes of length 2
_REALS_AND_INTEGERS = ("float32", "float64", "int32", "int64")
_DTYPES = (*_REALS_AND_INTEGERS, "complex64", "complex128")


class Einsum(cpu.EinsumOperation, PythonOperation):
    """The public `einsum`."""


class Tensordot(cpu.TensordotOperation, PythonOperation):
    """The public `tensordot`."""


class Cross(cpu.CrossOperation, PythonOperation):
    """The public `cross`."""


def _arrays(*given: Any) -> list[NDArray[Any]]:
    arrays = [host_array(x, "__array_function__") for x in given]
    if devices.runs_on_gpu(*arrays):
        raise Unsupported("a contraction")
    return arrays


def _result_dtype(arrays: list[NDArray[Any]], asked: Any = None) -> np.dtype[Any]:
    dtypes = [x.dtype for x in arrays] + ([] if asked is None else [asked])
    if all(map(validation.is_numeric_or_complex, dtypes)):
        dtype: np.dtype[Any] = np.result_type(*dtypes[-1 if asked is not None else 0 :])
        if dtype.char not in "?e":
            return dtype
    raise NoKernel(f"no kernel for {', '.join(dtype.name for dtype in dtypes)}")


def _fill(
    equation: Equation, arrays: list[NDArray[Any]], result: NDArray[Any], path: plan.Path | None
) -> None:
    if not all(x.size for x in arrays):
        result[...] = 0
    elif result.itemsize < 4:  # short integers wrap alike in int32
        plan.evaluate(equation, arrays, wide := np.empty_like(result, np.int32), path)
        np.copyto(result, wide, "unsafe")
    else:
        plan.evaluate(equation, arrays, result, path)


def _path(equation: Equation, arrays: list[NDArray[Any]], optimize: Any) -> plan.Path | None:
    if optimize is False:
        return None
    dtypes = {x.dtype.newbyteorder("=") for x in arrays}
    if len(dtypes) > 1 and any(dtype.kind in "biu" for dtype in dtypes):
        raise Unsupported("integers that NumPy's steps would multiply in their own dtypes")
    return plan.path_for(equation, tuple(x.shape for x in arrays), plan.hashable(optimize))


def _regroups(equation: Equation) -> bool:
    """Whether a plan may take a factor out of a sum, and so turn a NaN into an infinity."""
    summed = equation.labels[len(equation.output) :]
    return any(label not in term for term in equation.inputs for label in summed)


def _flops(a: Shape, b: Shape, size: int) -> int:
    """The count for a matrix product of these sizes."""
    return 2 * math.isqrt(math.prod(a) * math.prod(b) * size)


@operation(np.einsum, Einsum, dtypes=_DTYPES, flops=_flops)
def einsum(*operands: Any, out: Out = None, optimize: Any = False, **keywords: Any) -> Any:
    """Sums of products over labelled axes, like ``numpy.einsum``.

    The work goes to `matmul`, to the reductions or to a kernel for short sums, with their accuracy.
    Three or more operands are taken in a cheap order even without `optimize`.

    Parameters
    ----------
    *operands
        The subscripts, such as ``"ij,jk->ik"``, and then the arrays. Or each array and then a list
        of integers for its axes, and last, if wanted, such a list for the result.
    out : ndarray, optional
        Where to write the result.
    optimize : bool, str or list, optional
        How ``numpy.einsum_path`` chooses the order, or a path from it.
    **keywords
        ``dtype``, ``order`` and ``casting``, as in NumPy.

    Returns
    -------
    ndarray or scalar
        A view, if there is one operand and nothing is summed.

    Examples
    --------
    >>> points = np.array([[1.0, 2.0, 2.0], [0.0, 3.0, 4.0]])
    >>> tc.einsum("ij,ij->i", points, points)
    array([ 9., 25.])
    """
    if len(operands) < 2:
        raise InvalidInputError("einsum: operands must have subscripts and at least one array")
    text, *given = operands
    if isinstance(text, bytes):
        raise Unsupported("subscripts as bytes")
    if not isinstance(text, str):
        given, sublists = (
            list(operands[:-1:2]),
            [*operands[1::2], *operands[-1:] * (len(operands) % 2)],
        )
        text = subscripts.from_sublists(sublists, len(given))
    dtype, order = keywords.pop("dtype", None), keywords.pop("order", "K")
    casting = keywords.pop("casting", "safe")
    dtype = None if dtype is None else np.dtype(dtype)
    for keyword in keywords:
        raise TypeError(f"einsum() got an unexpected keyword argument {keyword!r}")
    if any(map(hides_elements, given)):
        raise TypeError(
            "einsum: an operand is a masked array, whose hidden values would be mixed in"
        )
    arrays = _arrays(*given)
    equation = subscripts.parse(text, tuple(x.ndim for x in arrays))
    lengths = subscripts.lengths_of(equation, [x.shape for x in arrays])
    shape = tuple(lengths[label] for label in equation.output)
    if order not in ("K", "C", "F") or casting not in ("safe", "same_kind", "unsafe"):
        raise Unsupported(f"order={order!r} with casting={casting!r}")
    path = _path(equation, arrays, optimize)
    if out is None and len(arrays) == 1 and equation.labels == equation.output:
        return write_out(contraction.view_of(equation, arrays[0]), None)

    result_dtype = _result_dtype(arrays, dtype)
    rounds = casting != "safe" and result_dtype.kind in "fc"
    if not all(
        np.can_cast(x.dtype, result_dtype, "same_kind" if rounds else "safe") for x in arrays
    ):
        raise Unsupported(f"a cast to {result_dtype}")
    if out is not None:
        # NumPy computes in the dtype of `out`, and broadcasts to its shape.
        if (
            type(out) is not np.ndarray
            or out.dtype != result_dtype
            or ((0 in shape or 1 in shape) and out.shape != shape)
        ):
            raise Unsupported("an out of another type, dtype or shape")
        validation.check_out("einsum", out, shape)
    layout = None
    if path is not None or (len(arrays) > contraction.MOST_OPERANDS and len(lengths) <= _MINIATURE):
        layout = plan.numpys_layout(
            equation, tuple((x.shape, x.strides, x.dtype) for x in arrays), path
        )
    if out is not None and may_write_into(out, (), arrays):
        result = out
    elif order != "K":
        result = np.empty(shape, result_dtype, order)
    elif layout:
        result = layout.allocate(shape, result_dtype)
    elif (result := contraction.new_result(equation, arrays, result_dtype)) is None:
        result = new_result(shape, result_dtype)
    _fill(equation, arrays, result, path)
    if (
        path is None
        and result.dtype.kind in "fc"
        and _regroups(equation)
        and np.isinf(result).any()
    ):
        raise Unsupported("an infinity, for which the order of operations matters")
    return result if out is None and layout and not layout.is_scalar else write_out(result, out)


@operation(np.tensordot, Tensordot, dtypes=_DTYPES, inputs=2, flops=_flops)
def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> NDArray[Any]:
    """The sum of products over pairs of axes, computed as by `einsum`.

    Parameters
    ----------
    a, b : array_like
        The factors.
    axes : int or pair, optional
        How many of the last axes of `a` meet the first of `b`. Or some axes of `a`, and those of
        `b` that they meet.

    Returns
    -------
    ndarray
        With the other axes of `a`, and then those of `b`.

    Examples
    --------
    >>> tc.tensordot([[1, 2], [3, 4]], [10, 1], axes=(0, 0))
    array([13, 24])
    """
    x, y = arrays = _arrays(a, b)
    equation = subscripts.from_axes(axes, x.ndim, y.ndim)
    of_a, of_b = (
        dict(zip(term, z.shape, strict=True))
        for term, z in zip(equation.inputs, arrays, strict=True)
    )
    if any(of_a[label] != of_b[label] for label in of_a.keys() & of_b.keys()):
        raise ShapeError(
            f"tensordot: a of shape {x.shape} and b of shape {y.shape} differ along axes={axes!r}"
        )
    result = new_result(tuple((of_a | of_b)[x] for x in equation.output), _result_dtype(arrays))
    _fill(equation, arrays, result, None)
    return result


@operation(
    np.cross, Cross, dtypes=_REALS_AND_INTEGERS, inputs=2, flops=(3, 3), error_name="multiply"
)
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> NDArray[Any]:
    """The cross products of vectors in three dimensions, with the bits of ``numpy.cross``.

    Parameters
    ----------
    a, b : array_like
        The vectors. The other axes broadcast.
    axisa, axisb, axisc : int, optional
        The axes along which the vectors of `a`, of `b` and of the result lie.
    axis : int, optional
        One axis for all three.

    Returns
    -------
    ndarray
        A vector for each pair.

    Examples
    --------
    >>> tc.cross([1, 0, 0], [[0, 1, 0], [0, 0, 2]])
    array([[ 0,  0,  1],
           [ 0, -2,  0]])
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    arrays = _arrays(a, b)
    dtype = _result_dtype(arrays)
    if not all(x.ndim for x in arrays) or dtype.kind == "c" or dtype.itemsize < 4:
        raise NoKernel(f"scalars, or vectors of {dtype}")
    x, y = _moved(arrays[0], axisa, -1), _moved(arrays[1], axisb, -1)
    if 2 in (x.shape[-1], y.shape[-1]):
        raise NoKernel("vectors in two dimensions")
    if x.shape[-1] != 3 or y.shape[-1] != 3:
        raise ShapeError(
            f"cross: vectors of a and b need 3 components, got {x.shape[-1]} and {y.shape[-1]}"
        )
    shape = validation.broadcast_shape("cross", {"a": x.shape, "b": y.shape})
    validation.axes_of("cross", axisc, len(shape), many=False)
    x, y = (
        z if z.dtype == dtype else np.broadcast_to(without_repeats(z).astype(dtype), z.shape)
        for z in (x, y)
    )
    return _moved(contraction.cross(x, y), -1, axisc)


def _moved(array: NDArray[Any], source: Any, destination: Any) -> NDArray[Any]:
    """Like `np.moveaxis` of one axis, at a fraction of its cost."""
    if source is None or destination is None:
        raise TypeError("cross: axisa, axisb and axisc must be integers, got None")
    (source,), (destination,) = (
        validation.axes_of("cross", x, array.ndim, many=False) for x in (source, destination)
    )
    order = [axis for axis in range(array.ndim) if axis != source]
    order.insert(destination, source)
    return array.transpose(order)
