"""Makes one CUDA kernel of the elementwise work on device arrays, or on the CUDA backend."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._compiler import observing
from trueno_cy._compiler.steps import Call, Origin, Pass, Pending, Step, leaf
from trueno_cy._cuda.view import View, compact_strides
from trueno_cy._dispatch.validation import Shape, broadcasts_to, common_shape, is_numeric_or_complex
from trueno_cy._ops.elementwise import promotion


class DevicePending(Pending):
    __slots__ = ()


class Assignment(DevicePending):
    """A write into a device array, of a step that has its shape and dtype."""

    __slots__ = ("target",)

    def __init__(self, step: Step, target: Any) -> None:
        self.step, self.target = step, target


class Rolled(DeviceArrayBase):
    """A device array as `np.roll` would give it, which a pass reads where it lies."""

    def __init__(self, array: Any, shifts: dict[int, int]) -> None:
        self.array, self.shifts = array, shifts
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype
        self.strides = array.strides


def observed(passes: Sequence[Pass], launch: Callable[[], Any]) -> Any:
    """Make a launch, as a call of its own for a profiler."""
    for work in passes:
        work.announce("device array" if work.targets[0].kind[1] else "array")
    inputs = (getattr(x, "array", getattr(x, "value", x)) for work in passes for x in work.inputs)
    operations = " ".join(name for work in passes for name in work.operations)
    return observing._operation(passes[-1].origin.function)(
        *inputs, work=launch, operations=operations
    )


def _run(work: Pass) -> Any:
    from trueno_cy._compiler import gpu

    return observed([work], functools.partial(gpu.run, work))


def _step_of(value: Any) -> Step | None:
    if type(value) is DevicePending:
        return value.step
    if type(value) in (int, float, complex):
        return leaf(value)
    value = np.bool_(value) if type(value) is bool else value
    is_array = type(value) is np.ndarray or isinstance(value, DeviceArrayBase | np.generic)
    return (
        leaf(value)
        if is_array and is_numeric_or_complex(value.dtype) and value.dtype.isnative
        else None
    )


def is_on_device(step: Step) -> bool:
    return step.kind[1] if step.operands else isinstance(step.value, DeviceArrayBase)


def _is_constant(step: Step) -> bool:
    return not step.shape and not is_on_device(step)


def _strides(step: Step, shape: Shape) -> Shape:
    if step.operands:
        strides = compact_strides(step.shape, step.dtype.itemsize, step.kind[2])
    else:
        strides = step.value.strides
    return View(0, step.shape, strides, step.dtype).broadcast_to(shape).strides


def _new_step(name: str, action: Any, dtype: Any, operands: Sequence[Step], origin: Origin) -> Step:
    arrays = [x for x in operands if not _is_constant(x)]
    step = Step(common_shape(*(x.shape for x in arrays)), dtype, operands)
    order = memory_order(step.shape, [_strides(x, step.shape) for x in arrays])
    step.name, step.action, step.origin = name, action, origin
    step.kind = _run, is_on_device(arrays[0]), order
    return step


def _cast(step: Step, dtype: np.dtype[Any], origin: Origin) -> Step:
    name = "copy" if dtype == step.dtype else "cast"
    return _new_step(name, (step.dtype, dtype), dtype, (step,), origin)


def copy_step(step: Step, shape: Shape, dtype: Any, order: Shape, origin: Origin) -> Step:
    """Return a step that broadcasts and converts another, on the device."""
    copy = Step(shape, dtype, (step,))
    copy.name, copy.action = "copy" if dtype == step.dtype else "cast", (step.dtype, dtype)
    copy.origin, copy.kind = origin, (_run, True, order)
    return copy


def _as_dtype(step: Step, dtype: np.dtype[Any], origin: Origin, position: int) -> Step:
    """A constant keeps its position among the operands as its action."""
    if not _is_constant(step):
        return step if step.dtype == dtype else _cast(step, dtype, origin)
    with np.errstate(all="raise", under="ignore"):
        constant = leaf(np.array(step.value, dtype))
    constant.action = position
    return constant


def _drops_imaginary(step: Step, dtype: np.dtype[Any]) -> bool:
    """Whether a cast would warn of that."""
    is_complex = type(step.value) is complex if step.dtype is None else step.dtype.kind == "c"
    return is_complex and dtype.kind not in "bc"


def astype(array: Any, dtype: np.dtype[Any], origin: Origin) -> DevicePending | None:
    step = _step_of(array)
    if step is None or _is_constant(step) or not is_numeric_or_complex(dtype) or not dtype.isnative:
        return None
    if step.dtype.kind == "f" and dtype.kind in "iu" and not is_on_device(step):
        return None  # NumPy would warn of a value out of range
    if _drops_imaginary(step, dtype):
        return None
    return DevicePending(_cast(step, dtype, origin))


def apply(call: Call, origin: Origin) -> DevicePending | None:
    """Return the pending result, or None if a pass cannot compute it."""
    steps: list[Any] = list(map(_step_of, call.operands))
    if None in steps or len({is_on_device(x) for x in steps if not _is_constant(x)}) != 1:
        return None
    # Only the function itself words the refusal of a host array of no axes beside a device's.
    if any(map(is_on_device, steps)) and np.ndarray in map(type, call.operands):
        return None
    op, last = call.ours._record.row, call.operands[-1]
    if (shortcut := call.shortcut(steps[0].dtype)) is not None:
        op, steps = shortcut._op, steps[:1]
    kinds: Any = tuple([type(x.value) if x.dtype is None else x.dtype for x in steps])
    try:
        loop = promotion.resolve(op, kinds)
        if loop is None:
            return None
        if promotion.needs_exponent_check(op, loop.result) and (type(last) is not int or last < 0):
            return None
        is_narrowed = loop.result != loop.dtypes[-1]
        loop = loop.uniform if loop.uniform and not steps[-1].shape else loop
        operands = [_as_dtype(x, loop.dtypes[i], origin, i) for i, x in enumerate(steps)]
        step = _new_step(op.name, loop, loop.dtypes[-1], operands, origin)
        return DevicePending(_cast(step, loop.result, origin) if is_narrowed else step)
    except (ArithmeticError, TypeError, ValueError):
        return None  # the function words the error


def update(target: DevicePending, result: DevicePending, origin: Origin) -> bool:
    """Let `target` stand for `result`, if an in-place operator could write it there."""
    old, new = target.step, result.step
    if not old.operands or new.shape != old.shape or new.dtype.kind != old.dtype.kind:
        return False
    target.step = new if new.dtype == old.dtype else _cast(new, old.dtype, origin)
    target.step.kind = old.kind
    return True


def assign(target: Any, value: Any, origin: Origin) -> Assignment | None:
    """`target[...] = value`, for a device array."""
    step, view = _step_of(value), target._view
    if step is None or type(value) is np.ndarray or not (_is_constant(step) or is_on_device(step)):
        return None
    if not (
        target.flags.writeable and may_write_into(view) and broadcasts_to(step.shape, view.shape)
    ):
        return None
    if _drops_imaginary(step, view.dtype):
        return None
    if _is_constant(step):
        if isinstance(value, np.generic) and not np.can_cast(value.dtype, view.dtype, "same_kind"):
            return None  # NumPy may refuse its value
        step = _as_dtype(step, view.dtype, origin, 1)
    return Assignment(copy_step(step, view.shape, view.dtype, view.order, origin), target)


def assign_result(target: Any, result: DevicePending, origin: Origin) -> Assignment | None:
    """Write what an in-place operator computes into its device array."""
    fits = np.can_cast(result.step.dtype, target.dtype, "same_kind")
    return assign(target, result, origin) if fits else None


def roll(origin: Origin, a: Any, shift: Any, axis: Any = None) -> DevicePending | None:
    from trueno_cy._cuda.manipulation import shifts_of

    if axis is None and a.ndim != 1:
        return None
    rolled = leaf(Rolled(a, shifts_of(a.shape, shift, 0 if axis is None else axis)))
    step = copy_step(rolled, a.shape, a.dtype, a._view.order, origin)
    step.name = "roll"
    return DevicePending(step)
