"""Medians, quantiles and percentiles."""

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.interop import in_drop_in
from trueno_cy._dispatch.operands import write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Axes, Out, Shape
from trueno_cy._ops.order import selection
from trueno_cy._ops.order.operands import DTYPES, keeps_mask, numbers
from trueno_cy._runtime.kernels import NUMPY_VERSION
from trueno_cy.errors import InvalidInputError

F = TypeVar("F", bound=Callable[..., Any])

_LONG_FOR_NANMEDIAN = 600  # from which NumPy's goes line by line, and gives C order
_MOST_AXES = 64
_ODD = "an infinity or an overflow, which NumPy warns about"

_PARAMETERS = """Parameters
    ----------
    a : array_like
        The data.{q}
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to put the result.
    overwrite_input : bool, optional
        Allows NumPy's function to reorder `a`. The kernels never do.{method}
    keepdims : bool, optional
        Keep the reduced axes, with length 1.{weights}

    Returns
    -------
    ndarray or scalar
        {returns}"""
_OF_MEDIANS = _PARAMETERS.format(
    q="", method="", weights="", returns="Floats keep their dtype, and integers give float64."
)


def _of_quantiles(top: int) -> str:
    return _PARAMETERS.format(
        q=f"\n    q : array_like\n        Where to cut the sorted data, from 0 to {top}.",
        method="\n    method : str, optional\n"
        "        How to choose or interpolate between elements: any of `numpy.quantile`'s.",
        weights="\n    weights : array_like, optional\n"
        '        The weight of each element, for "inverted_cdf". NumPy computes this case.',
        returns="The axes of `q` come first, and the dtype is NumPy's.",
    )


def _documented(parameters: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = text.replace("{parameters}", inspect.cleandoc(parameters))
        return function

    return decorate


class Median(selection.MedianOperation, PythonOperation):
    """The public `median`."""


class NanMedian(Median):
    """The public `nanmedian`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._skips_nan = True


def _axes_of(name: str, axis: Any, ndim: int) -> tuple[int, ...]:
    return validation.axes_of(name, tuple(axis) if isinstance(axis, list) else axis, ndim)


def _check_out(name: str, out: Out, shape: Shape, dtype: np.dtype[Any]) -> None:
    if out is not None:
        validation.check_out(name, out, shape)
        if type(out) is not np.ndarray or out.dtype != dtype:
            raise Unsupported("an out of another type or dtype")


def _of_nothing(shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    if in_drop_in.get():
        raise Unsupported("an empty array")
    return np.full(shape, np.nan, dtype if dtype.kind == "f" else None)


def _merge_into_one(array: NDArray[Any], axes: tuple[int, ...]) -> bool:
    """Whether NumPy joins these axes in a view, whose result then keeps the array's layout."""
    pairs = itertools.pairwise(axis for axis in sorted(axes) if array.shape[axis] > 1)
    return all(array.strides[a] == array.strides[b] * array.shape[b] for a, b in pairs)


def _of_visible(
    of_numbers: Callable[..., Any], a: Any, axis: Axes, keepdims: bool, skips_nan: bool
) -> Any:
    """Reduce a masked array with a `nan` function. A slice that is all hidden stays so."""
    data, hidden = numbers(a.data), np.ma.getmaskarray(a)
    result = of_numbers(np.where(hidden, np.nan, data), axis=axis, keepdims=keepdims)
    over: dict[str, Any] = {"axis": _axes_of("", axis, a.ndim), "keepdims": bool(keepdims)}
    if not skips_nan:
        result = np.where((np.isnan(data) & ~hidden).any(**over), np.nan, result)
    mask = np.broadcast_to(hidden.all(**over), result.shape).copy()
    return np.ma.MaskedArray(result, mask)[()]


def _median(name: str, a: Any, axis: Axes, out: Out, keepdims: bool, skips_nan: bool) -> Any:
    if keeps_mask(a) and out is None:
        return _of_visible(nanmedian, a, axis, keepdims, skips_nan)
    array = numbers(a)
    axes = _axes_of(name, axis, array.ndim)
    shape = validation.reduced_shape(array.shape, axes, validation.flag(name, "keepdims", keepdims))
    dtype = np.dtype(array.dtype.type if array.dtype.kind == "f" else float)
    _check_out(name, out, shape, dtype)
    if array.size == 0:
        return write_out(_of_nothing(shape, dtype), out)
    if (result := selection.medians(array, axes, skips_nan, in_drop_in.get())) is None:
        raise Unsupported(_ODD)
    is_long = skips_nan and array.size >= _LONG_FOR_NANMEDIAN * result.size
    if is_long or not _merge_into_one(array, axes):
        result = np.asarray(result, order="C")
    return write_out(result.reshape(shape), out)


def _shares_of(name: str, q: Any, top: int) -> NDArray[Any]:
    given = numbers(q)
    shares = given if top == 1 else np.asarray(given / top)
    if shares.size == 0 or shares.ndim > 2 or shares.dtype.char in "?e":
        raise Unsupported(f"a q of shape {given.shape} and dtype {given.dtype}")
    if not (
        0 <= shares.item() <= 1 if shares.size == 1 else 0 <= shares.min() <= shares.max() <= 1
    ):
        outside = given[~((shares >= 0) & (shares <= 1))]
        raise InvalidInputError(f"{name}: q must be in the range [0, {top}], got {outside[0]}")
    return shares


def _quantile(
    name: str,
    a: Any,
    q: Any,
    axis: Axes,
    out: Out,
    method: str,
    keepdims: bool,
    weights: Any,
    *,
    top: int,
    skips_nan: bool,
) -> Any:
    if keeps_mask(a) and out is None and weights is None:
        of_numbers = functools.partial(
            nanquantile if top == 1 else nanpercentile, q=q, method=method
        )
        return _of_visible(of_numbers, a, axis, keepdims, skips_nan)
    array, numpy_compat = numbers(a), in_drop_in.get()
    if (
        numpy_compat
        and NUMPY_VERSION < "2.4.0"
        and type(q) in (int, float)
        and array.dtype.kind == "f"
    ):
        q = array.dtype.type(q)  # as those versions round it
    shares, is_weak = _shares_of(name, q, top), type(q) in (int, float)
    axes = _axes_of(name, axis, array.ndim)
    kept = validation.reduced_shape(array.shape, axes, validation.flag(name, "keepdims", keepdims))
    if not isinstance(method, str) or method not in selection.METHODS:
        known = ", ".join(map(repr, selection.METHODS))
        raise InvalidInputError(f"{name}: method must be one of {known}, got {method!r}")
    if weights is not None:
        raise Unsupported("weights")
    if array.ndim - len(axes) == _MOST_AXES:
        raise Unsupported("no axis to spare for q")

    is_whole, is_single = shares.dtype.kind != "f", shares.dtype.char == "f"
    if is_whole and method == "linear":
        method = "lower"
    if method in selection.DISCRETE:
        dtype = np.dtype(array.dtype.type)
    elif is_whole or array.dtype.kind == "b":
        raise Unsupported(f"method {method!r} for {array.dtype} and a q of {shares.dtype}")
    else:
        dtype = np.result_type(array.dtype, 1.0 if is_weak else shares.dtype)
    if (is_whole and shares.itemsize < 8) or (is_single and array.size >= 1 << 24):
        raise Unsupported(f"ranks that a q of {shares.dtype} may not hold")
    if numpy_compat and not array.dtype.isnative:
        raise NoKernel("a byte order that NumPy may keep")
    _check_out(name, out, shares.shape + kept, dtype)
    if array.size == 0:
        return write_out(_of_nothing(shares.shape + kept, dtype), out)

    flat = np.ascontiguousarray(shares, np.float64).reshape(-1)
    result, first_is_empty = selection.quantiles(
        array, axes, flat, is_single, method, dtype, skips_nan, numpy_compat
    )
    if result is None:
        raise Unsupported(_ODD)
    if skips_nan:
        # NumPy goes line by line, so a line's quantiles lie together.
        if first_is_empty and NUMPY_VERSION < "2.5.5":
            dtype = np.dtype(array.dtype.type)  # those versions take the first line's
        by_line = np.asarray(result.transpose((*range(1, result.ndim), 0)), dtype, order="C")
        result = by_line.transpose((-1, *range(result.ndim - 1)))
    else:
        is_scalar = shares.ndim == 0 and len(axes) == array.ndim and out is None
        if numpy_compat and is_scalar and np.isnan(result.item()):
            dtype = array.dtype  # NumPy returns the NaN itself
        result = np.asarray(result, dtype, order="C")
    return write_out(result.reshape(shares.shape + kept), out)


@operation(np.median, Median, dtypes=DTYPES)
@_documented(_OF_MEDIANS)
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Return the middle of the sorted data, like `numpy.median`.

    {parameters}

    Examples
    --------
    >>> tc.median([[10, 7, 4], [3, 2, 1]], axis=0)
    array([6.5, 4.5, 2.5])
    """
    return _median("median", a, axis, out, keepdims, skips_nan=False)


@operation(np.nanmedian, NanMedian, dtypes=DTYPES)
@_documented(_OF_MEDIANS)
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Return the median of the elements that are not NaN, like `numpy.nanmedian`.

    {parameters}

    Examples
    --------
    >>> tc.nanmedian([[10, np.nan, 4], [np.nan, np.nan, np.nan]], axis=1)
    array([ 7., nan])
    """
    return _median("nanmedian", a, axis, out, keepdims, skips_nan=True)


@operation(np.quantile, dtypes=DTYPES)
@_documented(_of_quantiles(1))
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Any:
    """Return the values below which these shares of the data lie, like `numpy.quantile`.

    {parameters}

    Examples
    --------
    >>> tc.quantile([1, 2, 3, 4, 10], [0.25, 0.875])
    array([2., 7.])
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights, top=1, skips_nan=False)


@operation(np.nanquantile, dtypes=DTYPES)
@_documented(_of_quantiles(1))
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Any:
    """Return quantiles of the elements that are not NaN, like `numpy.nanquantile`.

    {parameters}

    Examples
    --------
    >>> tc.nanquantile([[1, np.nan, 3], [4, 8, 6]], 0.75, axis=1)
    array([2.5, 7. ])
    """
    return _quantile(
        "nanquantile", a, q, axis, out, method, keepdims, weights, top=1, skips_nan=True
    )


@operation(np.percentile, dtypes=DTYPES)
@_documented(_of_quantiles(100))
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Any:
    """Return the values below which these percentages of the data lie, like `numpy.percentile`.

    {parameters}

    Examples
    --------
    >>> tc.percentile([1, 2, 3, 4, 10], [25, 80], method="lower")
    array([2, 4])
    """
    return _quantile(
        "percentile", a, q, axis, out, method, keepdims, weights, top=100, skips_nan=False
    )


@operation(np.nanpercentile, dtypes=DTYPES)
@_documented(_of_quantiles(100))
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Any:
    """Return percentiles of the elements that are not NaN, like `numpy.nanpercentile`.

    {parameters}

    Examples
    --------
    >>> tc.nanpercentile([1, np.nan, 3, 5], [25, 50])
    array([2., 3.])
    """
    return _quantile(
        "nanpercentile", a, q, axis, out, method, keepdims, weights, top=100, skips_nan=True
    )
