"""Operations on the arrays of other libraries, which the machine offers before Python does them."""

import math
import operator
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._array.fp_errors import errors_acted_on
from trueno_cy._compiler import on_device, on_interop
from trueno_cy._compiler.body import Body
from trueno_cy._compiler.eager import call_method
from trueno_cy._compiler.machine import Deferred
from trueno_cy._compiler.on_device import DevicePending
from trueno_cy._compiler.on_interop import InteropPending
from trueno_cy._compiler.steps import Call, Origin, Pending
from trueno_cy._dispatch import registry
from trueno_cy._dispatch.interop import library_of
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.elementwise import parametrised, swiglu  # noqa: F401  (enters its record)
from trueno_cy._ops.elementwise.table import Op
from trueno_cy._ops.reduce.driver import Form
from trueno_cy._ops.reduce.table import Reducer

UFUNCS_OF_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "mod": "remainder",
    "floordiv": "floor_divide", "pow": "power", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "lshift": "left_shift", "rshift": "right_shift", "lt": "less",
    "le": "less_equal", "eq": "equal", "ne": "not_equal", "gt": "greater", "ge": "greater_equal",
    "neg": "negative", "invert": "invert",
}  # fmt: skip
# A subclass could run the program's code.
_LIBRARIES = {
    "pandas": ("Series", "DataFrame"),
    "xarray": ("DataArray",),
    "dask.array": ("Array",),
}
_SCALARS = (bool, int, float, str, type(None), type(...))
_REDUCTION_KEYWORDS = frozenset({"axis", "keepdims", "ddof"})

_OPERATORS = {
    getattr(operator, f"__{name}__"): getattr(elementwise, ours)
    for name, ours in UFUNCS_OF_OPERATORS.items()
} | {abs: elementwise.abs}
_IN_PLACE = {
    getattr(operator, f"__i{name}__"): getattr(operator, f"__{name}__")
    for name in UFUNCS_OF_OPERATORS
    if hasattr(operator, f"__i{name}__")
}


def is_reduction(record: registry.Record) -> bool:
    """Whether it is one of NumPy's reductions of a single array."""
    return bool(record.numpy_func) and type(record.row) is Reducer and record.row.form != Form.INNER


def _elementwise_functions() -> dict[int, tuple[Any, Any]]:
    """Return, by the id of a function, what it is to another library and our own for it."""
    found = {}
    for record in registry.records():
        if type(record.row) is Op and record.inputs == record.row.arity:
            found[id(record.function)] = record.function, record.function
            for theirs in registry.numpy_funcs(record).values():
                found[id(theirs)] = found[id(registry.wrapper_of(theirs))] = theirs, record.function
    return found


_ELEMENTWISE = _elementwise_functions()
_WHOLE = {
    id(theirs): registry.wrapper_of(theirs)
    for record in filter(is_reduction, registry.records())
    for theirs in registry.numpy_funcs(record).values()
}
_REDUCTIONS = {x.__name__: x for x in _WHOLE.values() if hasattr(np, x.__name__)}


def _is_library_array(kind: type) -> bool:
    return any(
        kind is getattr(sys.modules.get(module), name, None)
        for module, names in _LIBRARIES.items()
        for name in names
    )


def is_foreign(kind: type) -> bool:
    """Whether a fused function offers an operation on this type to `defer`."""
    if type(kind) is type and issubclass(kind, (DeviceArrayBase, Pending)):
        return True
    return _is_library_array(kind)


def _is_handle(value: Any) -> bool:
    """Whether it stands for a step of a `device_batch`."""
    return isinstance(value, Deferred) and not isinstance(value, Pending)


def has_method(array: Any, name: str) -> bool:
    """Whether a call of this method should be offered, as `eager.call_method`."""
    if name in _REDUCTIONS:
        return _reduces_with_ours(array)
    is_devices = isinstance(array, DeviceArrayBase | DevicePending) or _is_handle(array)
    return name == "clip" or (is_devices and name in ("astype", "reshape", "transpose"))


def _is_plain(value: Any) -> bool:
    """Whether it is a number, a name or a basic index."""
    if type(value) is slice:
        value = value.start, value.stop, value.step
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in _SCALARS or isinstance(value, np.integer)


def _is_operand(value: Any) -> bool:
    kind = type(value)
    return (
        kind in (bool, int, float, complex, np.ndarray)
        or issubclass(kind, np.generic)
        or is_foreign(kind)
    )


def is_scipys(ufunc: np.ufunc, row: Any) -> bool:
    """Whether this is SciPy's function for a row. SciPy may be imported at any time, or never."""
    scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None)
    return ufunc is scipys and type(row) is Op and row.promotion == "scipy"


def _as_call(function: Any, arguments: tuple[Any, ...]) -> Call | None:
    is_operator = type(function) is type(abs) and function in _OPERATORS
    if is_operator:
        ours: Any = _OPERATORS[function]
    elif id(function) in _ELEMENTWISE:
        function, ours = _ELEMENTWISE[id(function)]
    elif type(function) is np.ufunc:
        record = registry.named(function.__name__)
        if record is None or not is_scipys(function, record.row):
            return None
        ours = record.function
    else:
        return None
    if len(arguments) != ours._record.inputs:
        return None
    operands = arguments
    if ours is parametrised.clip and (arguments[1] is None) != (arguments[2] is None):
        ours = elementwise.minimum if arguments[1] is None else elementwise.maximum
        operands = arguments[0], arguments[2 if arguments[1] is None else 1]
    if not all(map(_is_operand, operands)):
        return None
    return Call(function, arguments, ours, operands, is_operator and function is not abs)


def _apply(call: Call, origin: Origin) -> Pending | None:
    kinds = set(map(type, call.operands))
    if InteropPending not in kinds and not any(map(_is_library_array, kinds)):
        return on_device.apply(call, origin)
    return on_interop.apply(call, origin)


def _update(call: Call, origin: Origin) -> Pending | None:
    """Work that waits has no views, so a write changes only what it stands for."""
    target = call.operands[0]
    is_lazy = library_of(target) == "dask" or _is_bare_and_lazy(target)
    if not is_lazy and not isinstance(target, Pending | DeviceArrayBase):
        return None
    result = _apply(call, origin)
    if result is None or is_lazy:  # Dask has no in-place operators
        return result
    if isinstance(target, DeviceArrayBase) and type(result) is DevicePending:
        return on_device.assign_result(target, result, origin)
    if type(target) is DevicePending and type(result) is DevicePending:
        return target if on_device.update(target, result, origin) else None
    if type(target) is InteropPending and type(result) is InteropPending:
        return target if on_interop.update(target, result) else None
    return None


def _is_bare_and_lazy(array: Any) -> bool:
    return (
        type(array) is InteropPending and array.like is None and on_interop.waits_lazily(array.step)
    )


def _reduces_with_ours(array: Any) -> bool:
    """A device array does so itself, and pandas and xarray skip NaN."""
    if type(array) is DevicePending:
        return not on_device.is_on_device(array.step)
    return type(array) is np.ndarray or library_of(array) == "dask" or _is_bare_and_lazy(array)


def _computed(pending: Pending) -> Any:
    return Pending.compute([pending])[0]


def _reduce(ours: Any, array: Any, rest: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    are_usual = len(rest) <= 1 and keywords.keys() <= _REDUCTION_KEYWORDS
    if not (are_usual and _is_plain((*rest, *keywords.values())) and _reduces_with_ours(array)):
        return None
    return ours(_computed(array) if isinstance(array, Pending) else array, *rest, **keywords)


def _look(function: Any, array: Any, rest: tuple[Any, ...]) -> Any:
    """Return a view, a column or a fact that needs no work, so that the pass can go on."""
    if function is getattr and type(array) is DevicePending:
        step = array.step
        facts = {"shape": step.shape, "dtype": step.dtype, "ndim": len(step.shape)}
        return (facts | {"size": math.prod(step.shape)}).get(rest[0])
    if function is len and type(array) is DevicePending:
        return array.step.shape[0]
    if function is operator.getitem and _is_bare_and_lazy(array):  # Dask's slices are no views
        array = _computed(array)
    if isinstance(array, Pending) or not is_foreign(type(array)) or not _is_plain(rest):
        return None
    if function is len or (function is getattr and rest[0] in ("shape", "ndim", "size")):
        return function(array, *rest)
    if isinstance(array, DeviceArrayBase) or library_of(array) == "dask":
        is_view = function is operator.getitem or rest in (("T",), ("dtype",))
        is_view |= (
            _is_device_array(array) and rest in (("real",), ("imag",)) and array.dtype.kind == "c"
        )
        return function(array, *rest) if is_view else None
    is_frame = library_of(array) == "pandas" and array.ndim == 2
    if is_frame and type(rest[0]) is str and rest[0] in array.columns:
        is_column = function is not getattr or not hasattr(type(array), rest[0])
        return function(array, *rest) if is_column else None
    return None


def clip(array: Any, *limits: Any) -> Any:
    """Unlike `np.clip`, the method keeps the attributes of an xarray object."""
    return array.clip(*limits)


def _call_method(origin: Origin, array: Any, name: str, /, *rest: Any, **keywords: Any) -> Any:
    if name in _REDUCTIONS:
        return _reduce(_REDUCTIONS[name], array, rest, keywords)
    if keywords:
        return None
    if name == "clip" and (call := _as_call(np.clip, (array, *rest))):
        return _apply(call._replace(original=clip), origin)
    if name == "astype" and len(rest) == 1 and type(rest[0]) is not tuple:
        is_dtype = type(rest[0]) in (str, type) or isinstance(rest[0], np.dtype)
        return on_device.astype(array, np.dtype(rest[0]), origin) if is_dtype else None
    if name in ("reshape", "transpose") and _is_device_array(array) and _is_plain(rest):
        is_view = name == "transpose" or array._view.reshaped(array._lengths(*rest)) is not None
        return getattr(array, name)(*rest) if is_view else None
    return None


def _is_device_array(value: Any) -> Any:
    return isinstance(value, DeviceArrayBase)


def _diff(origin: Origin, a: Any, n: Any = 1, axis: Any = -1) -> Pending | None:
    from trueno_cy._cuda.manipulation import neighbours

    call = _as_call(operator.sub, neighbours(a, axis)) if n == 1 and a.dtype != bool else None
    return None if call is None else _apply(call, origin)


_OF_DEVICE_ARRAYS: dict[int, Callable[..., Any]] = {
    id(function): model
    for theirs, model in ((np.roll, on_device.roll), (np.diff, _diff))
    for function in (theirs, registry.wrapper_of(theirs) if registry.find(theirs) else theirs)
}


def _try(
    origin: Origin, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    if function is call_method:
        return _call_method(origin, *arguments, **keywords)
    if arguments and _is_device_array(arguments[0]):
        if function is operator.setitem:  # of the whole view
            return on_device.assign(arguments[0], arguments[1], origin)
        if id(function) in _OF_DEVICE_ARRAYS and _is_plain((*arguments[1:], *keywords.values())):
            return _OF_DEVICE_ARRAYS[id(function)](origin, *arguments, **keywords)
    if type(function) is MethodType and _is_library_array(type(array := function.__self__)):
        name = getattr(function, "__name__", "")
        is_offered = has_method(array, name) and getattr(type(array), name, 0) is function.__func__
        return _call_method(origin, array, name, *arguments, **keywords) if is_offered else None
    if id(function) in _WHOLE and arguments:
        return _reduce(_WHOLE[id(function)], arguments[0], arguments[1:], keywords)
    if keywords or not arguments:
        return None
    if function is getattr or function is len or function is operator.getitem:
        return _look(function, arguments[0], arguments[1:])
    plain = _IN_PLACE.get(function) if type(function) is type(abs) else None
    if (call := _as_call(plain or function, arguments)) is None:
        return None
    return _update(call, origin) if plain else _apply(call, origin)


def defer(
    body: Body,
    pc: int,
    name: str,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    """Return the result of a call, a `Deferred` for it, or NotImplemented. Nothing may change."""
    if errors_acted_on():
        return NotImplemented
    return attempt(Origin(name, body.filename, body.line_of(pc)), function, arguments, keywords)


def attempt(
    origin: Origin, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    try:
        found = _try(origin, function, arguments, keywords)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return NotImplemented  # Python raises it again, with the program's traceback
    return NotImplemented if found is None else found
