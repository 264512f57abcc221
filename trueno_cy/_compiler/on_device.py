"""Makes one CUDA kernel of the elementwise work on device arrays, or on the CUDA backend."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._array.layout import memory_order
from trueno_cy._compiler import observing
from trueno_cy._compiler.steps import Call, Origin, Pass, Pending, Step, leaf
from trueno_cy._cuda.view import View, compact_strides
from trueno_cy._dispatch.validation import Shape, common_shape, is_numeric
from trueno_cy._ops.elementwise import promotion


class DevicePending(Pending):
    __slots__ = ()


def _run(work: Pass) -> Any:
    from trueno_cy._compiler import gpu

    first = work.targets[0]
    steps = [(step.action, work.sources(step), work.slots[step]) for step in work.steps]
    dtypes = tuple([target.dtype for target in work.targets])
    launch = functools.partial(gpu.run, first.shape, first.kind[2], work.inputs, steps, dtypes)
    work.announce("device array" if first.kind[1] else "array")
    return observing._operation(work.origin.function)(
        *work.inputs, work=launch, operations=" ".join(work.operations)
    )


def _step_of(value: Any) -> Step | None:
    if type(value) is DevicePending:
        return value.step
    if type(value) in (int, float):
        return leaf(value)
    value = np.bool_(value) if type(value) is bool else value
    is_array = type(value) is np.ndarray or isinstance(value, DeviceArrayBase | np.generic)
    return leaf(value) if is_array and is_numeric(value.dtype) and value.dtype.isnative else None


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


def _as_dtype(step: Step, dtype: np.dtype[Any], origin: Origin) -> Step:
    if not _is_constant(step):
        return step if step.dtype == dtype else _cast(step, dtype, origin)
    with np.errstate(all="raise", under="ignore"):
        return leaf(np.array(step.value, dtype))


def astype(array: Any, dtype: np.dtype[Any], origin: Origin) -> DevicePending | None:
    step = _step_of(array)
    if step is None or _is_constant(step) or not is_numeric(dtype) or not dtype.isnative:
        return None
    truncates = step.dtype.kind == "f" and dtype.kind in "iu"
    if np.float16 in (dtype, step.dtype) or (truncates and not is_on_device(step)):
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
        if loop is None or loop.result != loop.dtypes[-1]:
            return None
        if promotion.needs_exponent_check(op, loop.result) and (type(last) is not int or last < 0):
            return None
        if any(x.dtype == np.float16 for x in steps):
            return None
        loop = loop.uniform if loop.uniform and not steps[-1].shape else loop
        operands = [_as_dtype(x, t, origin) for x, t in zip(steps, loop.dtypes, strict=False)]
        return DevicePending(_new_step(op.name, loop, loop.result, operands, origin))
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
