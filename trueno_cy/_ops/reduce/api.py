"""Sums, extremes and statistics along any axes, with NumPy's arguments."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trueno_cy._array import devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Degenerate, Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import F
from trueno_cy._dispatch.registry import WarnsAs
from trueno_cy._dispatch.validation import UNSET, Axes, Out
from trueno_cy._ops.reduce import docstrings
from trueno_cy._ops.reduce.call import reduce, reduction
from trueno_cy._ops.reduce.table import REDUCERS
from trueno_cy.errors import InvalidInputError

if TYPE_CHECKING:
    from trueno_cy._ops.protocols import Average, Extreme, Search, Spread, Total, Truth

__all__ = [
    "all", "any", "argmax", "argmin", "max", "mean", "min", "minmax", "nanargmax",
    "nanargmin", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar", "prod", "std", "sum",
    "var",
]  # fmt: skip


def _named(function: F, name: str, summary: str, **fields: Any) -> F:
    """Make one of a family of functions that differ only in their row of the table."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = docstrings.of_reduction(function, summary)
    fuses = None if REDUCERS[name].fails_without_numbers else "reduction"
    fields |= {"dask": "reductions.lazy_" + name.removeprefix("nan"), "numpy_masks": True}
    return reduction(getattr(np, name), fuses=fuses, **fields)(function)


def _total(name: str, summary: str) -> Total:
    def function(
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Any = UNSET,
        where: Any = True,
    ) -> Any:
        array = host_array(a, name)
        return reduce(name, array, axis, out, keepdims, dtype=dtype, initial=initial, where=where)

    return _named(function, name, summary)


def _average(name: str, summary: str, nan_func: Any = None) -> Average:
    def function(
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any:
        return reduce(name, host_array(a, name), axis, out, keepdims, dtype=dtype, where=where)

    return _named(function, name, summary, warns_as=WarnsAs(np.ndarray.mean, nan_func))


def _check_is_own_mean(given: Any, a: Any, name: str, axis: Any, dtype: Any, where: Any) -> None:
    """The kernel finds the mean itself, so deviations from any other centre are for NumPy."""
    row = "nanmean" if REDUCERS[name].skips_nan else "mean"
    if isinstance(given, np.ndarray | np.generic) and not devices.runs_on_gpu(a):
        with contextlib.suppress(Degenerate):
            own = reduce(name, a, axis, None, given.ndim > 0, row=row, dtype=dtype, where=where)
            is_alike = (type(given), given.dtype) == (type(own), own.dtype)
            if is_alike and np.array_equal(given, own, equal_nan=True):
                return
    raise Unsupported("the mean keyword")


def _spread(name: str, summary: str, **warns_as: Any) -> Spread:
    def function(
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = UNSET,
        correction: float = UNSET,
    ) -> Any:
        if mean is not UNSET:
            _check_is_own_mean(mean, host_array(a, name), name, axis, dtype, where)
        if correction is not UNSET and ddof != 0:
            raise InvalidInputError(f"{name}: ddof and correction can't be provided simultaneously")
        ddof = validation.real_scalar(name, "ddof", ddof if correction is UNSET else correction)
        return reduce(
            name, host_array(a, name), axis, out, keepdims, dtype=dtype, ddof=ddof, where=where
        )

    return _named(function, name, summary, warns_as=WarnsAs(np.ndarray.var, **warns_as))


def _extreme(name: str, summary: str, *aliases: str, nan_func: Any = None) -> Extreme:
    def function(
        a: ArrayLike,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Any = UNSET,
        where: Any = True,
    ) -> Any:
        array = host_array(a, name.removeprefix("nan"))
        return reduce(name, array, axis, out, keepdims, initial=initial, where=where)

    return _named(function, name, summary, aliases=aliases, warns_as=WarnsAs(None, nan_func))


def _search(name: str, summary: str) -> Search:
    def function(
        a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Any:
        return reduce(name, host_array(a, name), axis, out, keepdims)

    wraps_tensors = not REDUCERS[name].fails_without_numbers
    return _named(function, name, summary, exact=True, wraps_tensors=wraps_tensors)


def _truth(name: str, summary: str) -> Truth:
    def function(
        a: ArrayLike,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any:
        return reduce(name, host_array(a, name), axis, out, keepdims, where=where)

    return _named(function, name, summary, exact=True)


sum = _total("sum", "The sum, within 32 eps times the sum of magnitudes at any length.")
nansum = _total("nansum", "Like `sum`, counting NaN as zero.")
prod = _total("prod", "The product, with no overflow or underflow on the way if the result fits.")
mean = _average("mean", "The mean, as accurate as `sum`.")
nanmean = _average("nanmean", "Like `mean`, skipping NaN.", np.nanmean)
var = _spread("var", "The variance, within 32 eps whatever the mean; exactly 0 for a constant.")
std = _spread("std", "The standard deviation, within 32 eps whatever the mean or the scale.")
nanvar = _spread("nanvar", "Like `var`, skipping NaN.", nan_func=np.nanvar)
nanstd = _spread("nanstd", "Like `std`, skipping NaN.", nan_func=np.nanvar, is_root=True)
min = _extreme("min", "The smallest element; NaN if there is one.", "amin")
max = _extreme("max", "The largest element; NaN if there is one.", "amax")
nanmin = _extreme("nanmin", "Like `min`, skipping NaN.", nan_func=np.nanmin)
nanmax = _extreme("nanmax", "Like `max`, skipping NaN.", nan_func=np.nanmax)
argmin = _search("argmin", "The index of the first smallest element, or of the first NaN.")
argmax = _search("argmax", "The index of the first largest element, or of the first NaN.")
nanargmin = _search("nanargmin", "Like `argmin`, skipping NaN. Nothing but NaN is an error.")
nanargmax = _search("nanargmax", "Like `argmax`, skipping NaN. Nothing but NaN is an error.")
any = _truth("any", "Whether some element is nonzero.")
all = _truth("all", "Whether every element is nonzero.")


@reduction(getattr(np, "minmax", None), dask="reductions.minmax")  # NumPy has it from 2.6
def minmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> tuple[Any, Any]:
    """Return ``(min(a), max(a))`` from one pass over `a`.

    Parameters
    ----------
    a : array_like
        The input.
    axis : int or tuple of ints, optional
        The axes to reduce; by default, all.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    tuple
        The smallest and the largest elements; NaN if there is one.

    Examples
    --------
    >>> tc.minmax([[1, 4], [3, 2]], axis=0)
    (array([1, 2]), array([3, 4]))
    """
    try:
        return tuple(reduce("minmax", host_array(a, "min"), axis, None, keepdims))
    except Unsupported:
        options: Any = {"keepdims": True} if keepdims else {}
        return min(a, axis, **options), max(a, axis, **options)
