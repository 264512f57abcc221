"""A reduction with all of NumPy's arguments: checked, then run by a kernel."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import fallback, registry, validation
from trueno_cy._dispatch.fallback import Degenerate, NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import empty_beside, write_out
from trueno_cy._dispatch.operation import F
from trueno_cy._dispatch.validation import UNSET, Shape, is_numeric
from trueno_cy._ops.reduce import complex_numbers
from trueno_cy._ops.reduce.cpu import ReductionOperation
from trueno_cy._ops.reduce.driver import Form, ReductionKernel
from trueno_cy._ops.reduce.selection import Selection
from trueno_cy._ops.reduce.table import REDUCERS, Reducer, dtypes_of, kernel_for
from trueno_cy.errors import InvalidInputError

_REAL = (np.dtype(np.float32), np.dtype(np.float64))
_selection_for = functools.lru_cache(maxsize=256)(Selection)


class Reduction(fallback.WithFallback, ReductionOperation):
    """A public reduction. Its fast path skips `function`, and runs `reducer` at once."""

    def __init__(
        self, function: Any, reducer: Reducer, numpy_func: Callable[..., Any] | None, most_axes: int
    ) -> None:
        code = function.__code__
        positional = code.co_varnames[: code.co_argcount]
        named = code.co_varnames[
            code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount
        ]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        super().__init__(
            positional, named, defaults.get("axis"), most_axes, reducer.fails_without_numbers
        )
        functools.update_wrapper(self, function)
        self._attempt, self._reducer, self._numpy_func = function, reducer, numpy_func
        if reducer.dtypes in ("order", "truth") and reducer.form != Form.INNER:
            self.possible_errors = 0

    def _resolve(self, dtype: np.dtype[Any]) -> ReductionKernel | None:
        return kernel_for(self._reducer, dtype)

    def _select(self, dtype: np.dtype[Any]) -> Selection:
        return _selection_for(self._reducer, dtype)


def reduction(
    numpy_func: Callable[..., Any] | None = None,
    fast: str | None = None,
    most_axes: int = 64,
    **fields: Any,
) -> Callable[[F], F]:
    """Like `operation`. `fast` names the function's row, if that is not its own name."""

    def decorate(function: F) -> F:
        row = REDUCERS[fast or function.__name__]
        public = Reduction(function, row, numpy_func, most_axes)
        of_row = {"dtypes": dtypes_of(row), "flops": row.flops, "gpu": _run, "row": row}
        registry.enter(public, numpy_func, **of_row | fields)
        return cast(F, public)

    return decorate


def _computing_dtype(reducer: Reducer, given: np.dtype[Any], dtype: Any, out: Any) -> np.dtype[Any]:
    """Return the dtype that the elements are taken as."""
    if dtype is None:
        # NumPy accumulates in the wider dtype of `out`.
        wider = out.dtype.char if hasattr(out, "dtype") else None
        widens = wider == "d" or (wider, given.char) == ("f", "e")
        adds = reducer.dtypes in ("total", "statistic") and is_numeric(given)
        return np.dtype(wider) if widens and adds else given
    asked: np.dtype[Any] = np.dtype(dtype)
    sums_integers = (
        reducer.dtypes == "total" and given.kind in "biu" and asked in (np.int64, np.uint64)
    )
    if not is_numeric(given) or not (asked in _REAL or sums_integers):
        raise NoKernel(f"dtype={asked} for {given}")
    return asked


def choose_kernel(reducer: Reducer, a: NDArray[Any], dtype: Any, out: Any) -> ReductionKernel:
    return _plan(reducer.name, (), _computing_dtype(reducer, a.dtype, dtype, out), (), False)[0]


@validation.cached_plan
def _plan(
    row: str, shape: Shape, dtype: np.dtype[Any], axes: Shape, keepdims: bool
) -> tuple[ReductionKernel, Shape, int]:
    """Return the kernel, the shape of the result, and how many elements go into each of its own."""
    reducer, length = REDUCERS[row], math.prod(shape[i] for i in axes)
    if (reduction_kernel := kernel_for(reducer, dtype, length >= 2**31)) is None:
        raise NoKernel(f"no kernel for {dtype.name}")
    if reducer.form != Form.MAPPED:
        shape = validation.reduced_shape(shape, axes, keepdims)
    return reduction_kernel, shape, length


def check_reduction_out(
    function: str, reducer: Reducer, out: Any, shape: tuple[int, ...], result: np.dtype[Any]
) -> None:
    if out is None:
        return
    # NumPy has rules of its own for the rest, such as unsafe casts.
    subclass = isinstance(out, np.ndarray) and type(out) not in (np.ndarray, np.memmap)
    if reducer.has_numpy_func and (
        subclass or out is ... or type(out) is tuple or array_types.ufunc_overriders((out,))
    ):
        raise Unsupported(f"an out of type {type(out).__name__}")
    validation.check_out(function, out, shape)
    native = out.dtype.newbyteorder("=")
    rounds = native in _REAL and result in _REAL and reducer.form != Form.INNER
    if reducer.has_numpy_func and native != result and not rounds:
        raise NoKernel(f"a {result} result for an out of {out.dtype}")
    validation.check_cast_to_out(function, result, out.dtype, "same_kind")


def reduce(
    function: str,
    a: NDArray[Any],
    axis: Any,
    out: Any = None,
    keepdims: Any = False,
    *,
    row: str | None = None,
    dtype: Any = None,
    ddof: float = 0,
    b: NDArray[Any] | None = None,
    where: Any = True,
    initial: Any = UNSET,
) -> Any:
    """Run the row named `row`, or else `function`, whose name the errors carry."""
    reducer = REDUCERS[row or function]
    if a.ndim == 0 and axis is not None and reducer.has_numpy_func:
        raise NoKernel("an axis of a scalar")
    on_device = devices.is_on_device(function, {"a": a, "b": b, "out": out})
    axes = validation.axes_of(function, axis, a.ndim, many=reducer.form != Form.INDEX)
    keepdims = validation.flag(function, "keepdims", keepdims)
    selects = (where is not True and where is not UNSET) or initial is not UNSET
    if not selects and "c" in (a.dtype.kind, b is not None and b.dtype.kind):
        return _of_complex(function, reducer, a, b, axes, keepdims, dtype, out)
    taken_as = _computing_dtype(
        reducer, a.dtype if b is None else np.result_type(a.dtype, b.dtype), dtype, out
    )
    reduction_kernel, shape, length = _plan(reducer.name, a.shape, taken_as, axes, keepdims)
    check_reduction_out(function, reducer, out, shape, reduction_kernel.result)

    if selects:
        selection = _selection_for(reducer, taken_as)
        options = True if where is UNSET else where, initial, _bits(axes), keepdims, ddof
        if devices.runs_on_gpu(a) or (ran := selection.run(a, *options)) is None:
            raise Unsupported("this where or initial")
        result, degenerate = ran
    elif a.size == 0:
        result = _of_nothing(function, reducer, a, reduction_kernel.result, shape, length)
        degenerate = reducer.has_numpy_func
    else:
        # A run that may yet fail must leave `out` alone.
        into = None if reducer.fails_without_numbers else out
        result, degenerate = _run(reducer, reduction_kernel, a, b, axes, keepdims, ddof, into)
    if degenerate and reducer.form == Form.INDEX and a.size:
        raise InvalidInputError(f"{function}: All-NaN slice encountered in a")
    if degenerate and reducer.form != Form.PAIR and not on_device:
        raise Degenerate(functools.partial(write_out, result, out))
    return write_out(result, out)


def _bits(axes: Shape) -> int:
    return sum(1 << i for i in axes)


def _of_complex(
    function: str,
    reducer: Reducer,
    a: NDArray[Any],
    b: NDArray[Any] | None,
    axes: Shape,
    keepdims: bool,
    dtype: Any,
    out: Any,
) -> Any:
    result = None
    if not devices.runs_on_gpu(a) and (dtype is None or a.dtype == dtype):
        if b is not None:
            result = complex_numbers.inner_product(a, b, False)
        elif reducer.on_complex:
            result = complex_numbers.reduce_parts(reducer, a, _bits(axes), keepdims)
    if result is None:
        common = a.dtype if b is None else np.result_type(a.dtype, b.dtype)
        raise NoKernel(f"no kernel for {common.name}")
    check_reduction_out(function, reducer, out, result.shape, result.dtype)
    return write_out(result, out)


def _of_nothing(
    function: str, reducer: Reducer, a: Any, dtype: np.dtype[Any], shape: Shape, length: int
) -> Any:
    if length == 0 and reducer.of_nothing is None:
        raise InvalidInputError(
            f"{function}: a is a zero-size array along the reduced axes, which has no {function}"
        )
    result = empty_beside(a, shape, dtype)
    result[...] = reducer.of_nothing or 0
    return (result, result.copy()) if reducer.form == Form.PAIR else result


@fork("run")
def _run(
    reducer: Reducer,
    reduction_kernel: ReductionKernel,
    a: NDArray[Any],
    b: NDArray[Any] | None,
    axes: Shape,
    keepdims: bool,
    ddof: float,
    out: Any,
) -> tuple[Any, bool]:
    """Return the result, in `out` if the kernel can write there, and whether it is degenerate."""
    arguments = a, b, _bits(axes), keepdims, ddof
    ran = None if out is None else reduction_kernel.run(*arguments, np.asarray(out))
    ran = ran or reduction_kernel.run(*arguments, None)
    if ran is None and reducer.form == Form.MAPPED:
        # float16 cannot hold what one stage leaves for the next.
        wider: Any = kernel_for(reducer, _REAL[0])
        values, degenerate = wider.run(*arguments, None)
        return values.astype(reduction_kernel.result), degenerate
    if ran is None:
        raise Unsupported(f"no conversion to {reduction_kernel.result}")
    return ran
