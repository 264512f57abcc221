"""Our kernels under the labels of pandas and xarray, where their protocols would not run them.

Both apply any function that they are given as a ufunc. But pandas swaps one that is named like an
operator for the operator, and `clip` and `where` are no ufuncs. Whatever has another meaning in
pandas than in NumPy stays with pandas.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy._dispatch import dispatcher
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.interop import library_of
from trueno_cy._dispatch.labels import (
    ARITHMETIC,
    dtypes_of,
    have_same_labels,
    holds_numbers,
    is_labelled,
    is_numpys,
)
from trueno_cy._dispatch.validation import broadcasts_to


def on_pandas(function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """Apply `function` to the values of objects that line up, and give it their labels."""
    labelled = [x for x in inputs if is_labelled(x)]
    first = max(labelled, key=lambda x: x.ndim)
    for shape in {np.shape(x) for x in inputs if x is not first}:
        if not broadcasts_to(shape, first.shape):
            raise Unsupported("an array of another shape")

    def column(x: Any, i: int) -> Any:
        if is_labelled(x) and x.ndim == 2:
            return x.iloc[:, i].to_numpy()
        return np.broadcast_to(x, first.shape)[:, i] if np.ndim(x) else x

    if first.ndim == 2 and any(len(dtypes_of(x)) > 1 for x in labelled):
        columns = {i: function(*(column(x, i) for x in inputs)) for i in range(first.shape[1])}
        result = first._constructor(columns, index=first.index, copy=False)
        result.columns = first.columns
    else:
        values = function(*(x.to_numpy() if is_labelled(x) else x for x in inputs))
        result = first._constructor(values, *first.axes, copy=False)
    for x in labelled:
        result = result.__finalize__(x)
    if first.ndim == 1 and len(labelled) > 1:
        result.name = first.name if len({x.name for x in labelled}) == 1 else None
    return result


def on_xarray(function: Callable[..., Any], inputs: Sequence[Any], join: str) -> Any:
    return sys.modules["xarray"].apply_ufunc(
        function, *inputs, join=join, dataset_join=join, dask="allowed", keep_attrs=True
    )


def _aligned(operator: str, a: Any, b: Any) -> tuple[Any, Any]:
    if have_same_labels(a, b):
        return a, b
    if operator not in ARITHMETIC:
        raise Unsupported("labels that differ")
    if a.ndim == b.ndim:
        return tuple(a.align(b))
    return tuple(a.align(b, axis=1) if a.ndim == 2 else b.align(a, axis=1)[::-1])


def _operate(function: Any, inputs: Sequence[Any]) -> Any:
    operator = function._record.operator
    if not any(map(is_labelled, inputs)):
        return _operate_on_indexes(function, inputs)
    if operator != "bitwise":
        inputs = [np.asarray(x) if type(x) in (list, tuple) else x for x in inputs]
    if not all(holds_numbers(x) and library_of(x) in (None, "pandas") for x in inputs):
        raise Unsupported("a dtype or a type with rules of its own")
    if len(inputs) == 2 and all(map(is_labelled, inputs)):
        inputs = _aligned(operator, *inputs)
    if operator in ARITHMETIC:
        # There, a NumPy scalar widens no more than a Python number.
        inputs = [
            x.item() if isinstance(x, np.number | np.ndarray) and not x.ndim else x for x in inputs
        ]
    divides = operator == "division" and all(d.kind != "b" for x in inputs for d in dtypes_of(x))
    if not all(map(holds_numbers, inputs)) or not (
        is_numpys(operator, inputs) or (divides and np.all(np.asarray(inputs[1])))
    ):
        raise Unsupported("a case with another meaning in pandas")
    return on_pandas(function, inputs)


def _operate_on_indexes(function: Any, inputs: Sequence[Any]) -> Any:
    """They act as series that line up by position, but a comparison gives an ndarray."""
    pandas = sys.modules["pandas"]
    indexes = [x for x in inputs if isinstance(x, pandas.Index)]
    if {type(x) for x in indexes} != {pandas.Index} or function._record.operator == "bitwise":
        raise Unsupported("an index with rules of its own")
    if any(np.shape(x) not in ((), indexes[0].shape) for x in inputs):
        raise Unsupported("an array of another shape")
    result = _operate(
        function, [pandas.Series(x, copy=False) if type(x) is pandas.Index else x for x in inputs]
    )
    return np.array(result) if function._record.operator == "comparison" else pandas.Index(result)


def _line_up(inputs: Sequence[Any]) -> None:
    first, *others = filter(is_labelled, inputs)
    if not all(have_same_labels(first, other) for other in others):
        raise Unsupported("labels that differ")


def _clip(function: Any, a: Any, *limits: Any) -> Any:
    if library_of(a) == "xarray":
        return on_xarray(function, (a, *limits), "exact")
    given = [limit for limit in limits if limit is not None]
    if not is_labelled(a) or not all(holds_numbers(x) for x in (a, *given)):
        raise Unsupported("a dtype or a type with rules of its own")
    _line_up((a, *given))
    # pandas ignores a NaN limit, puts the limits in order and keeps the dtype if it can.
    values = [np.asarray(limit) if np.ndim(limit) else limit for limit in given]
    if (
        any(np.any(value != value) for value in values)
        or (len(values) == 2 and np.any(values[0] > values[1]))
        or any(np.result_type(dtype, *values) != dtype for dtype in dtypes_of(a))
    ):
        raise Unsupported("limits with another meaning in pandas")
    bare = [np.asarray(limit) if is_labelled(limit) else limit for limit in limits]
    return on_pandas(function, (a, *bare))


def _reindexed(inputs: Sequence[Any]) -> list[Any]:
    """Give pandas objects the union of their labels. A series lies along a frame's columns."""
    labelled = list(filter(is_labelled, inputs))
    unions = {
        axis: functools.reduce(
            lambda a, b: a if a.equals(b) else a.join(b, how="outer"),
            [x.axes[axis] for x in labelled if x.ndim >= -axis],
        )
        for axis in range(-max(x.ndim for x in labelled), 0)
    }

    def reindex(x: Any) -> Any:
        for axis in range(x.ndim):
            if not x.axes[axis].equals(union := unions[axis - x.ndim]):
                x = x.reindex(union, axis=axis)
        return x

    return [reindex(x) if is_labelled(x) else x for x in inputs]


def _joined(library: str | None, inputs: Sequence[Any]) -> list[Any]:
    """Align the labelled inputs as their library's arithmetic does."""
    if library == "pandas":
        return _reindexed(inputs)
    xarray = sys.modules["xarray"]
    join = xarray.get_options()["arithmetic_join"]
    joined = iter(xarray.align(*filter(is_labelled, inputs), join=join, copy=False))
    return [next(joined) if is_labelled(x) else x for x in inputs]


def _where(function: Any, *inputs: Any, out: Any = None) -> Any:
    """The result is NaN at a label that the condition lacks."""
    library, *others = {library_of(x) for x in inputs if is_labelled(x)}
    if others:
        raise Unsupported("two kinds of label")
    condition, x, y = aligned = _joined(library, inputs)
    if is_labelled(condition) and not have_same_labels(condition, inputs[0]):
        present = _joined(library, (inputs[0].isnull() | True, *inputs[1:]))[0]
        if dtypes_of(present) != {np.dtype(bool)}:  # it was filled with NaN
            chosen = _where(function, condition, x, y)
            return _where(function, present.notnull(), chosen, np.nan, out=out)

    has_own_rules = not all(
        (type(x) in (list, tuple, np.ndarray, np.memmap) or np.isscalar(x) or library_of(x))
        and all(isinstance(dtype, np.dtype) for dtype in dtypes_of(x))
        for x in aligned
    )
    if out is None and not has_own_rules:
        with contextlib.suppress(Unsupported):
            if library == "pandas":
                return on_pandas(function, aligned)
            return on_xarray(function, aligned, "inner")
    if library == "xarray":
        spread = iter(sys.modules["xarray"].broadcast(*filter(is_labelled, aligned)))
        aligned = [next(spread) if is_labelled(x) else x for x in aligned]
    return function(*(x.to_numpy() if is_labelled(x) else x for x in aligned), out)


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the labelled result of a public function, or NotImplemented."""
    operator, theirs = function._record.operator, function._record.numpy_func
    if theirs is np.clip and len(arguments) == 1 and keywords.keys() <= {"min", "max"}:
        arguments, keywords = (*arguments, keywords.get("min"), keywords.get("max")), {}
    elif theirs is np.clip and keywords.keys() == {"a_min", "a_max"}:
        arguments, keywords = (*arguments, keywords["a_min"], keywords["a_max"]), {}
    elif theirs is np.where and len(arguments) == 4 and not keywords:
        keywords, arguments = {"out": arguments[3]}, arguments[:3]
    if keywords.keys() - {"out"} or (keywords.get("out") is not None and theirs is not np.where):
        return NotImplemented
    try:
        if (
            theirs in (np.clip, np.where)
            and len(arguments) == 3
            and any(map(is_labelled, arguments))
        ):
            if theirs is np.where:
                return _where(function, *arguments, **keywords)
            return _clip(function, *arguments)
        is_operator = operator and len(arguments) == function.nin
        if is_operator and not any(library_of(x) == "xarray" for x in arguments):
            return _operate(function, arguments)
    except Unsupported as declined:
        if operator and (observer := dispatcher.get_observer()) is not None:
            observer.fallback(function.__name__, str(declined))
    return NotImplemented
