"""The methods of ufuncs that have kernels, such as `add.reduce`. Each is an operation of its own.

They are not in the registry, which knows NumPy's functions by identity: a bound method has none.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._array import array_types
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation
from trueno_cy._dispatch.registry import Record
from trueno_cy._dispatch.validation import UNSET, Axes, Out
from trueno_cy._ops.indexing import subscripts
from trueno_cy._ops.indexing.cpu import At
from trueno_cy._ops.reduce import call
from trueno_cy._ops.reduce.table import REDUCERS, Reducer
from trueno_cy._ops.scan import api as scans
from trueno_cy._ops.scan.cpu import ScanOperation

ROWS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
}


class Accumulation(ScanOperation, PythonOperation):
    """The `accumulate` of a ufunc."""


class Scatter(At, PythonOperation):
    """The `at` of a ufunc. Whatever its fast path declines is for NumPy."""

    def __init__(self, theirs: Any) -> None:
        def at(a: NDArray[Any], indices: Any, b: ArrayLike, /) -> None:
            raise Unsupported("no index array, no kernel for the dtypes, an overlap, or a mistake")

        super().__init__(at, theirs)
        self._ufunc = theirs.__self__


def _array(array: Any, out: Any) -> NDArray[Any]:
    if array_types.ufunc_overriders((array, out)):
        raise Unsupported("an argument with its own __array_ufunc__")
    return host_array(array, "__array_wrap__")


def _reduce(name: str, reducer: Reducer, theirs: Any) -> Any:
    def reduce(
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Any = UNSET,
        where: Any = True,
    ) -> Any:
        options = {"dtype": dtype, "initial": initial, "where": where}
        return call.reduce(
            name, _array(array, out), axis, out, keepdims, row=reducer.name, **options
        )

    return call.Reduction(reduce, reducer, theirs, 64)


def _accumulate(name: str, reducer: Reducer, theirs: Any) -> Any:
    def accumulate(
        array: ArrayLike, axis: Axes = 0, dtype: DTypeLike | None = None, out: Out = None
    ) -> Any:
        a = _array(array, out)
        if a.ndim == 0 or axis is None or type(axis) is tuple:
            raise Unsupported("a scalar, or no single axis")
        return scans.accumulate(name, reducer.name, a, axis, dtype, out)

    method = Accumulation(accumulate, theirs)
    method._configure(reducer.name, is_method=True)
    return method


_MAKERS: dict[str, Callable[[str, Reducer, Any], Any]] = {
    "reduce": _reduce,
    "accumulate": _accumulate,
}
WITH_KERNELS = [(ufunc, method) for ufunc in ROWS for method in _MAKERS]
WITH_KERNELS += [(ufunc, "at") for ufunc in subscripts.UFUNCS]


@functools.cache
def method_of(ufunc: np.ufunc, method: str) -> Any:
    """Return our operation for a method of one of NumPy's ufuncs, or None."""
    if (ufunc, method) not in WITH_KERNELS:
        return None
    name, theirs = f"{ufunc.__name__}.{method}", getattr(ufunc, method)
    make = _MAKERS.get(method)
    ours = make(name, REDUCERS[ROWS[ufunc]], theirs) if make else Scatter(theirs)
    ours.__name__ = ours.__qualname__ = name
    ours.__doc__, ours.__module__ = f"As ``numpy.{name}``.", "trueno_cy"
    exact = ufunc in (np.maximum, np.minimum)
    ours._record = Record(name, ours, theirs, error_name=method, numpy_masks=True, exact=exact)
    return ours
