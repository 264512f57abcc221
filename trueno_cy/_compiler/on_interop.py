"""Makes one pass of the elementwise work on Dask arrays, and on labelled arrays that line up.

What the library's own operation makes of samples, which have one element, says what type, dtype,
name and attributes the result must have.
"""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from trueno_cy._compiler.formula import Formula
from trueno_cy._compiler.steps import Call, Origin, Pass, Pending, Step, leaf
from trueno_cy._dispatch import interop, registry
from trueno_cy._dispatch import labels as _labels
from trueno_cy._dispatch.interop import library_of
from trueno_cy._dispatch.listeners import unobserved
from trueno_cy._dispatch.validation import common_shape, is_numeric

_MOST_REMEMBERED = 1024
_IMMUTABLE = (str, int, float, type(None), np.number, np.bool_)

# To ask the library costs as much as to let it do the work of a small array.
_remembered: dict[tuple[Any, ...], Any] = {}


class InteropPending(Pending):
    """It has the labels of `like`, unless that is None, and all else of `sample`."""

    __slots__ = ("like", "sample")

    def __init__(self, step: Step, like: Any, sample: Any) -> None:
        self.step, self.like, self.sample = step, like, sample

    def as_array(self) -> Any:
        like, values = self.like, self.step.value
        if like is None:
            return values
        if library_of(like) == "xarray":
            array = like.copy(deep=False, data=values)
            array.encoding = {}
        else:
            array = type(like)(values, *like.axes, copy=False)
        if array.attrs or self.sample.attrs:
            array.attrs = self.sample.attrs
        if _has_name(array):
            array.name = self.sample.name
        return array


def _has_name(labelled: Any) -> bool:
    return labelled.ndim == 1 or library_of(labelled) == "xarray"


def _is_lazy(value: Any) -> bool:
    return library_of(value) == "dask"


def _is_number(value: Any) -> bool:
    is_numpys = isinstance(value, np.generic) and is_numeric(value.dtype)
    return is_numpys or type(value) in (bool, int, float)


def _values_of(array: Any) -> Any:
    """Return the ndarray or the Dask array inside, if it holds numbers and nothing is unusual."""
    if (library := library_of(array)) == "pandas":
        dtypes = _labels.dtypes_of(array)
        is_usual = len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)
        array = array.to_numpy() if is_usual and array.flags.allows_duplicate_labels else None
    elif library == "xarray":
        is_usual = sys.modules["xarray"].get_options()["keep_attrs"] == "default"
        array = array.variable._data if is_usual else None  # `data` would read a file
    if type(array._meta if _is_lazy(array) else array) not in (np.ndarray, np.memmap):
        return None
    return array if is_numeric(array.dtype) and array.dtype.isnative else None


def _sample_of(array: Any, dtype: np.dtype[Any]) -> Any:
    one = np.ones(1, dtype)
    if not _labels.is_labelled(array):
        return one
    name = array.name if _has_name(array) else None
    if library_of(array) == "xarray":
        return type(array)(one, name=name, attrs=array.attrs)
    sample = sys.modules["pandas"].Series(one, name=name)
    sample.attrs = array.attrs
    return sample


def _traits(value: Any, dtype: Any, is_exact: bool) -> tuple[Any, ...] | None:
    """Return all about an operand that a rehearsal depends on, or None if that could change."""
    if _is_number(value):
        return type(value), value == 0 if isinstance(value, float) and not is_exact else value
    if not _labels.is_labelled(value):
        return (dtype,)
    labels = value.name if _has_name(value) else None, *value.attrs, *value.attrs.values()
    if not all(isinstance(label, _IMMUTABLE) for label in labels):
        return None
    return library_of(value), dtype, labels, *map(type, labels)


def _is_clip(call: Call) -> bool:
    """A limit of None makes ours `minimum` or `maximum`, with an operand less."""
    return call.ours._record.numpy_func is np.clip or len(call.arguments) > len(call.operands)


def _rehearse(call: Call, sources: Sequence[Any], steps: Sequence[Step]) -> Any:
    """Return a sample of the result, if our function does to the values what the call does."""
    pairs = list(zip(sources, steps, strict=True))
    samples = [x if _is_number(x) else _sample_of(x, step.dtype) for x, step in pairs]
    values = [x if _is_number(x) else np.ones(1, step.dtype) for x, step in pairs]
    if "pandas" in map(library_of, samples):
        if _is_clip(call):
            limits = values[1:]
            if not all(_is_number(x) and x == x for x in limits) or limits[0] > limits[-1]:
                return None
        elif not _labels.is_numpys(call.ours._record.operator, values):
            return None
    given = iter(samples)
    with contextlib.suppress(ArithmeticError, TypeError, ValueError), np.errstate(all="ignore"):
        sample = call.original(*[None if x is None else next(given) for x in call.arguments])
        return sample if call.ours(*values).dtype == sample.dtype else None
    return None  # the real operation words the error


def _sample_of_result(call: Call, steps: Sequence[Step]) -> Any:
    sources = [x.sample if type(x) is InteropPending else x for x in call.operands]
    is_clip = _is_clip(call)
    traits = [_traits(x, step.dtype, is_clip) for x, step in zip(sources, steps, strict=True)]
    key = (call.original, call.ours, *traits)
    if (sample := _remembered.get(key)) is None:
        sample = unobserved(_rehearse, call, sources, steps)
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        if None not in traits:
            _remembered[key] = sample
    return sample


def _have_same_coordinates(a: Any, b: Any) -> bool:
    ours, theirs = a.coords.variables, b.coords.variables
    return ours.keys() == theirs.keys() and all(
        x is theirs[name]
        or (x.chunks is None and theirs[name].chunks is None and x.identical(theirs[name]))
        for name, x in ours.items()
    )


def _lines_up(like: Any, other: Any) -> bool:
    if other is like:
        return True
    if type(other) is not type(like):
        return False
    if library_of(like) == "pandas":
        return _labels.have_same_labels(like, other)
    if not other.ndim and not other.coords:
        return True
    return _labels.have_same_labels(like, other) and _have_same_coordinates(like, other)


def _shape_of(steps: Sequence[Step], like: Any) -> Any:
    """Return None unless the library would broadcast as NumPy does, and add no axis to `like`."""
    shapes = [step.shape for step in steps if step.shape]
    if like is not None:
        return like.shape if all(shape == like.shape for shape in shapes) else None
    if any(length != length for shape in shapes for length in shape):  # Dask's unknown lengths
        return shapes[0] if len(shapes) == 1 else None
    try:
        return common_shape((), *shapes)
    except ValueError:
        return None


def _run_on_host(work: Pass) -> Any:
    return Formula(work)(*work.inputs)


def _run_lazily(work: Pass) -> Any:
    work.announce("Dask array")
    (target,) = work.targets
    return (interop.map_formula(Formula(work), work.inputs, len(target.shape), target.dtype),)


def waits_lazily(step: Step) -> bool:
    return step.kind[0] is _run_lazily if step.operands else _is_lazy(step.value)


def _step_of(operand: Any) -> Step | None:
    if type(operand) is InteropPending:
        return operand.step
    values = operand if _is_number(operand) else _values_of(operand)
    return None if values is None else leaf(values)


def _may_warn(call: Call, sample: Any, is_lazy: bool) -> bool:
    """pandas and xarray silence their operators, and our functions and SciPy's never warn."""
    if call.is_operator:
        return is_lazy or not _labels.is_labelled(sample)
    if library_of(sample) == "pandas" and call.ours._record.operator:
        return False
    return type(call.original) is np.ufunc and hasattr(np, call.original.__name__)


def apply(call: Call, origin: Origin) -> InteropPending | None:
    """Return the pending result, or None to leave the call to the library."""
    steps: list[Any] = list(map(_step_of, call.operands))
    if None in steps:
        return None
    arrays = [x.like if type(x) is InteropPending else x for x in call.operands]
    labelled = list(filter(_labels.is_labelled, arrays))
    like = max(labelled, key=lambda x: x.ndim, default=None)
    is_lazy = any(map(waits_lazily, steps))
    if (shape := _shape_of(steps, like)) is None or not (shape or is_lazy):
        return None
    if not all(_lines_up(like, other) for other in labelled):
        return None
    if (sample := _sample_of_result(call, steps)) is None:
        return None
    if call.ours._record.numpy_func is np.power and sample.dtype.kind == "i" and steps[1].shape:
        return None  # a negative exponent must raise at its own line
    has_labels = _labels.is_labelled(sample)
    if is_lazy and labelled and not (has_labels and library_of(like) == "xarray"):
        return None  # that would compute the Dask array

    ours = call.ours
    if (shortcut := call.shortcut(steps[0].dtype)) is not None:
        ours, steps = shortcut, steps[:1]
    step = Step(shape, sample.dtype, steps)
    step.name, step.origin = ours.__name__, origin
    step.kind = (_run_lazily, object()) if is_lazy else (_run_on_host,)  # a task has one result
    step.action = ours
    if _may_warn(call, sample, is_lazy):
        step.action = registry.wrapper_of(ours._record.numpy_func)
    return InteropPending(step, like if has_labels else None, sample)


def update(target: InteropPending, result: InteropPending) -> bool:
    """Let `target` stand for `result`, if an in-place operator could write it there."""
    old, new = target.step, result.step
    if not old.operands or (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    if type(target.sample) is not type(result.sample) or old.kind[0] is not new.kind[0]:
        return False
    target.step = new
    return True
