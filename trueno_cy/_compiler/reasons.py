"""Says why some work is not fused, in words that tell what to change."""

import operator
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler.body import Body, Op
from trueno_cy._compiler.eager import call_method
from trueno_cy._compiler.observing import Step
from trueno_cy._compiler.source import is_installed
from trueno_cy._dispatch import registry
from trueno_cy._dispatch.dispatcher import Operation
from trueno_cy._dispatch.interop import library_of
from trueno_cy._dispatch.validation import is_numeric


class Reason(NamedTuple):
    text: str
    on_kernels: bool = False  # the work is ours, though not fused
    is_pythons: bool = False
    takes_complex: bool = False


ELEMENTS = Reason(
    "a loop over single elements: write it with whole arrays, or compile it with Numba"
)
RANDOM = Reason(
    "NumPy's random generator, whose stream must stay as it is: draw fewer numbers, or float32 ones"
)
FANCY = Reason("a subscript that NumPy does: index with a bool array, or with arrays of integers")
ATTRIBUTE = Reason("an assignment to an attribute stores the array: use locals for the steps")
_LAPACK = "LAPACK does {}: factor a matrix once, or pass a stack of small ones in one call"
_COMPLEX = Reason(
    "this has no kernel for complex numbers, unlike arithmetic, abs, exp, log and sqrt"
)
_FILES = frozenset(("load", "loadtxt", "genfromtxt", "fromfile", "save", "savez", "savetxt"))
OPERATORS = frozenset(
    function
    for name, function in vars(operator).items()
    if name.startswith("__") and getattr(function, "__module__", None) == "_operator"
) - {operator.getitem, operator.setitem, operator.contains}


def _attribute(callee: Any, name: str) -> str:
    """Any other object's attributes could run the program's code."""
    is_safe = type(callee).__module__.startswith(("builtins", "numpy", "trueno_cy", "_cython"))
    found = getattr(callee, name, None) if is_safe else None
    return found if type(found) is str else ""


def _operands(step: Step) -> Iterator[Any]:
    for given in (*step.arguments, *step.keywords.values()):
        yield given
        if type(given) in (tuple, list):
            yield from given[:8]


def _is_array(value: Any) -> bool:
    return issubclass(type(value), np.ndarray) or library_of(value) is not None


def _of_operand(value: Any) -> Reason | None:
    kind = type(value)
    if library := library_of(value):
        advice = "pass its NumPy array, where the labels do not matter"
        return Reason(f"{library} does this itself" + f": {advice}" * (library != "dask"))
    if not issubclass(kind, np.ndarray):
        return None
    if kind is not np.ndarray:
        return Reason(
            f"{kind.__name__} is a subclass of ndarray, with rules of its own: "
            "use np.asarray of it, if they do not matter"
        )
    if value.dtype.kind == "c":
        return _COMPLEX
    if not value.dtype.isnative:
        return Reason("the array is byte-swapped: convert it once, with astype")
    if not is_numeric(value.dtype):
        return Reason(f"dtype {value.dtype} has no kernels: use float32, float64 or integers")
    return None


def of_library(module: str, name: str) -> Reason:
    """For a function, of an installed module, that is not ours."""
    package = module.partition(".")[0]
    if package == "importlib":
        return Reason("an import, which is paid for once")
    if module.startswith("numpy.random"):
        return RANDOM
    if module.startswith(("numpy.linalg", "scipy.linalg")):
        return Reason(_LAPACK.format(name))
    if module.startswith("scipy.fft"):
        return Reason(f"{name} is SciPy's: np.fft would use every core")
    if module.startswith("numpy.ma"):
        return Reason("masked arrays have rules of their own: use NaN, and np.nanmean and its kin")
    if package == "numpy" and name in _FILES:
        return Reason(f"np.{name} reads or writes a file: .npy files are the quickest")
    if package == "numpy":
        return Reason(f"NumPy's {name} has no kernel: call it less often, or on less data")
    if package in ("", "builtins"):
        return Reason(f"a call of {name}, which Python makes", is_pythons=True)
    return Reason(f"a call of {name}, which is the work of {package.lstrip('_')}")


def of_callee(callee: Any) -> Reason | None:
    """Return None for a function of the program's own."""
    owner = getattr(callee, "__self__", None) if _attribute(callee, "__name__") else None
    if type(owner).__module__.startswith("numpy.random"):
        return RANDOM
    function: Any = callee.__func__ if type(callee) is MethodType else callee
    if type(function) is FunctionType and not is_installed(function.__code__.co_filename):
        return None
    name = _attribute(function, "__name__") or type(function).__name__
    module = _attribute(function, "__module__") or type(owner).__module__
    if type(function) is np.ufunc and not _attribute(function, "__module__"):
        module = "numpy" if vars(np).get(name) is function else "scipy"
    elif not _attribute(function, "__name__"):
        module = type(function).__module__
    is_numpys = module.startswith("numpy") and not module.startswith(("numpy.ma", "numpy.random"))
    home = next((x for x in (np.linalg, np.fft) if module.startswith(x.__name__)), np)
    is_ours = issubclass(type(function), Operation)
    record = registry.find(vars(home).get(name)) if is_numpys else is_ours and callee._record
    if record:
        text = f"{name} is a call of its own, which is not fused in this form"
        return Reason(text, True, takes_complex="complex128" in record.dtypes)
    return of_library(module, name)


def _of_subscript(step: Step) -> Reason:
    key = step.arguments[1]
    parts = key if type(key) is tuple else (key,)
    if not _is_array(step.arguments[0]):
        return Reason("an array goes into a container, or indexes one, so it must be stored")
    if any(type(part) is list or _is_array(part) for part in parts):
        return FANCY
    return Reason("NumPy does this subscript: give it plain integers, and an array of its dtype")


def _of_call(step: Step) -> Reason | None:
    if step.function is not call_method:
        return of_callee(step.function)
    owner, name = step.arguments[:2]
    return of_callee(getattr(owner, name)) if type(owner) is np.ndarray else None


def of_step(step: Step) -> Reason | None:
    """Return None where no array work is lost, and for a call of the program's own."""
    function, arrays = step.function, [x for x in _operands(step) if _is_array(x)]
    if function is getattr or function is setattr:
        if function is getattr or not arrays:
            return None  # the call of a method is a step of its own
        return ATTRIBUTE
    is_subscript = function is operator.getitem or function is operator.setitem
    is_operator = type(function) is type(operator.add) and function in OPERATORS
    if is_subscript or is_operator or function is operator.truth or function is operator.contains:
        if not arrays:
            return None
        if is_subscript:
            reason = _of_subscript(step)
        elif function is operator.truth:
            reason = Reason("a branch on data, which must be computed first: np.where is fused")
        elif any(type(x) in (list, tuple) for x in step.arguments):
            reason = Reason("a list or a tuple as an operand: make it an array once")
        elif any(isinstance(x, complex | np.complexfloating) for x in step.arguments):
            reason = _COMPLEX
        else:
            reason = Reason("NumPy does this operator for these operands: use float arrays")
    elif (of_call := _of_call(step)) is None:
        return (
            next(filter(None, map(_of_operand, arrays)), None) if function is call_method else None
        )
    elif not arrays and of_call.is_pythons:
        return None
    elif of_call is RANDOM or not (of_call.on_kernels or function is call_method):
        return of_call
    else:
        reason = of_call
    faults = (x for x in map(_of_operand, arrays) if not (x is _COMPLEX and reason.takes_complex))
    return next(filter(None, faults), reason)


def of_refusal(body: Body, pc: int) -> str:
    """Say what keeps a helper from joining its caller's pass."""
    causes = {
        Op.LOOP: "has a long loop",
        Op.JUMP: "has a long loop",
        Op.STORE: "assigns to an outer variable",
        Op.STORE_ATTRIBUTE: "assigns to an attribute",
        Op.STORE_INDEX: "writes into its caller's data",
        Op.IN_PLACE: "writes into its caller's data",
        Op.UNSUPPORTED: "has a statement that only Python runs",
    }
    return f"{causes.get(body.source[0][pc][0], 'has a break')} at line {body.line_of(pc)}"
