"""Which functions the machine knows, and how it does each. Importing this starts the machine."""

import builtins
import functools
import math
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

import trueno_cy as tc
from trueno_cy import nn
from trueno_cy import numpy as drop_in
from trueno_cy._compiler import calls, chains, foreign, interpreter, models, observing, operators
from trueno_cy._compiler.arithmetic import Elementwise
from trueno_cy._compiler.body import OPERATORS
from trueno_cy._compiler.fused import Follower
from trueno_cy._compiler.source import translate_helper, with_sites
from trueno_cy._dispatch.registry import OTHER_NAMES
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.elementwise import parametrised, promotion
from trueno_cy._ops.elementwise.function import Function
from trueno_cy._ops.elementwise.table import OPS, ROWS, Op
from trueno_cy._ops.reduce.table import REDUCERS, kernel_for

_UFUNCS_OF_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "mod": "remainder",
    "floordiv": "floor_divide", "pow": "power", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "lshift": "left_shift", "rshift": "right_shift", "lt": "less",
    "le": "less_equal", "eq": "equal", "ne": "not_equal", "gt": "greater", "ge": "greater_equal",
    "neg": "negative", "invert": "invert",
}  # fmt: skip
# The parameters with which each of these neither warns nor changes anything.
_PURE = {
    "eye": "N M k", "identity": "n", "arange": "start stop step", "diag": "v k",
    "diagonal": "a offset", "reshape": "a shape", "ravel": "a", "transpose": "a axes",
    "swapaxes": "a axis1 axis2", "moveaxis": "a source destination", "squeeze": "a axis",
    "expand_dims": "a axis", "broadcast_to": "array shape", "stack": "arrays axis",
    "hstack": "tup", "vstack": "tup", "column_stack": "tup", "tile": "A reps",
    "repeat": "a repeats axis", "flip": "m axis", "triu": "m k", "tril": "m k", "shape": "a",
    "ndim": "a", "size": "a axis", "atleast_1d": "a", "atleast_2d": "a", "nonzero": "a",
    "count_nonzero": "a axis", "isscalar": "element",
}  # fmt: skip
_PURE_METHODS = {
    "reshape": "a first second third fourth", "transpose": "a first second third fourth",
    "ravel": "a", "flatten": "a", "swapaxes": "a axis1 axis2", "squeeze": "a axis", "item": "a",
    "diagonal": "a offset",
}  # fmt: skip
_PURE_BUILTINS = ("int", "float", "bool", "min", "max", "range", "slice", "tuple", "round")
_PURE_MATH = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan2", "hypot", "floor", "ceil", "pow")
_NEVER_WARN = ("min", "max", "argmin", "argmax", "nanargmin", "nanargmax", "any", "all")
# An eigenvector's sign is not LAPACK's, and the program could tell.
_NEVER_SUBSTITUTED = ("eigh",)

_by_id: dict[int, calls.Function] = {}
_methods: dict[str, calls.Function] = {}
_known: list[object] = []  # keeps their ids theirs


def _enter(function: calls.Function, *callees: object) -> None:
    _known.extend(callees)
    _by_id.update({id(callee): function for callee in callees})


def _enter_numpys(name: str, function: calls.Function, *, is_method: bool = False) -> None:
    """Enter a function of NumPy's, such as "linalg.norm", and the drop-in's of that name."""
    theirs, swapped = (functools.reduce(getattr, name.split("."), x) for x in (np, drop_in))
    if swapped is not theirs and name.rpartition(".")[2] not in _NEVER_SUBSTITUTED:
        function.substitute = swapped
    _enter(function, theirs, swapped)
    if is_method:
        _methods[name] = function


def _resolve(op: Op, kinds: promotion.Kinds) -> Any:
    try:
        return promotion.resolve(op, kinds)
    except TypeError:
        return None


@functools.cache
def _elementwise(op: Op, is_silent: bool = False) -> Elementwise:
    numpy_func = promotion.numpy_func_of(op)
    return Elementwise(
        numpy_func.__name__ if numpy_func else op.name,
        op.arity,
        functools.partial(_resolve, op),
        is_silent=is_silent,
        takes_scalars=op.name not in ("where", "clip"),
    )


def _model(function: Any) -> calls.Model:
    @functools.cache
    def load() -> FunctionType:
        code = with_sites(function.__code__, Follower(translate_helper))
        return FunctionType(code, function.__globals__, None, function.__defaults__)

    return calls.Model(load)


def _identify(ufunc: np.ufunc) -> calls.Function:
    """SciPy may be imported at any time, or never."""
    op = OPS.get(ufunc.__name__)
    scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None)
    if op is None or op.promotion != "scipy" or ufunc is not scipys:
        return _UNKNOWN
    _enter(function := calls.Map(_elementwise(op, True)), ufunc)
    return function


def _enter_elementwise() -> None:
    for module in (elementwise, tc.integer, nn, parametrised):
        for value in vars(module).values():
            if isinstance(value, Function):
                _enter(calls.Map(_elementwise(value._op, True)), value)
    for op in OPS.values():
        if op.numpy_func and op.home == "tc":
            _enter_numpys(op.name, calls.Map(_elementwise(op)))
    _enter(calls.Map(_elementwise(OPS["where"], True)), tc.where)
    _enter_numpys("where", calls.Map(_elementwise(OPS["where"])))
    clip = calls.Clip(*(_elementwise(OPS[name]) for name in ("clip", "maximum", "minimum")))
    _enter(clip, tc.clip)
    _enter_numpys("clip", clip, is_method=True)
    for name in ("deg2rad", "rad2deg"):  # other objects than `radians` and `degrees`
        resolve = functools.partial(_resolve, getattr(tc, name)._op)
        _enter_numpys(name, calls.Map(Elementwise(name, 1, resolve)))
    _enter(calls.Map(_elementwise(OPS["abs"]), abs), abs)
    for name in ("leaky_relu", "elu", "gelu"):
        _enter(_model(getattr(models, name)), getattr(tc, name))


def _reduction(ours: Any, row: str) -> calls.Reduction:
    def reduction_kernel(dtype: np.dtype[Any], is_long: bool) -> Any:
        return kernel_for(REDUCERS[row], dtype, is_long)

    parameters = "a axis keepdims ddof" if row.endswith(("var", "std")) else "a axis keepdims"
    fuses = None if REDUCERS[row].fails_without_numbers else reduction_kernel
    positional = 1 if ours is tc.linalg.norm else 2
    return calls.Reduction(ours, fuses, parameters, positional, row not in _NEVER_WARN)


def _enter_reductions() -> None:
    names = [name for name in REDUCERS if name != "dot" and hasattr(np, name)]
    for name, row in [*zip(names, names, strict=True), *OTHER_NAMES.items()]:
        ours = getattr(tc, row)
        _enter_numpys(name, _reduction(ours, row), is_method=hasattr(np.ndarray, name))
        _enter(_reduction(ours, row), ours)
    _enter_numpys("linalg.norm", _reduction(tc.linalg.norm, "norm_2"))


def _copy(callee: Callable[..., Any], parameters: str, **traits: bool) -> calls.Copy:
    function = calls.Copy(callee, parameters)
    for name, value in traits.items():
        setattr(function, name, value)
    return function


def _enter_others() -> None:
    for name, parameters in _PURE.items():
        _enter_numpys(name, calls.Pure(getattr(np, name), parameters))
    for name, parameters in _PURE_METHODS.items():
        _methods[name] = calls.Pure(getattr(np.ndarray, name), parameters)
    for name, parameters in {"inv": "a", "solve": "a b", "cholesky": "a"}.items():
        _enter_numpys(f"linalg.{name}", calls.Pure(getattr(np.linalg, name), parameters))
    for module, names in ((builtins, _PURE_BUILTINS), (math, _PURE_MATH)):
        for callee in (getattr(module, name) for name in names):
            _enter(calls.Pure(callee, "first second third"), callee)
    _enter(calls.Length(), len)

    for name, number in {"empty": None, "zeros": 0, "ones": 1, "full": ...}.items():
        _enter_numpys(name, calls.Fill(number, False))
        _enter_numpys(f"{name}_like", calls.Fill(number, True))
    _enter_numpys("array", _copy(np.array, "a dtype"))
    _enter_numpys("copy", _copy(np.copy, "a"))
    _enter_numpys("asarray", _copy(np.asarray, "a dtype", may_return_source=True))
    _methods["copy"] = _copy(np.ndarray.copy, "a", is_c_ordered=True)
    _methods["astype"] = _copy(np.ndarray.astype, "a dtype", needs_dtype=True)
    _enter_numpys("roll", calls.Roll("a shift axis"))
    _enter_numpys("concatenate", calls.Concatenate(np.concatenate, "arrays axis"))

    _enter_numpys("matmul", _MATMUL)
    _enter_numpys("dot", calls.Product(tc.dot, 2), is_method=True)
    _enter_numpys("diff", _model(models.diff))
    _enter_numpys("outer", _model(models.outer))
    _enter_numpys("round", _model(models.round_), is_method=True)


def _enter_substitutes() -> None:
    """What else the drop-in has, the machine calls in place of NumPy's."""
    for prefix, module in (("", drop_in), ("linalg.", drop_in.linalg)):
        theirs = vars(np.linalg if prefix else np)
        for name, value in vars(module).items():
            is_swapped = name in theirs and getattr(value, "_numpy_func", None) is theirs[name]
            if is_swapped and id(theirs[name]) not in _by_id:
                is_method = not prefix and callable(getattr(np.ndarray, name, None))
                _enter_numpys(prefix + name, calls.Function(), is_method=is_method)


_UNKNOWN = calls.Function()
_MATMUL = calls.Product(tc.matmul, 8)
_enter_elementwise()
_enter_reductions()
_enter_others()
_enter_substitutes()

chains.set_rows({op.name: row for row, op in enumerate(ROWS)})
operators.set_operations(
    [
        _elementwise(OPS[_UFUNCS_OF_OPERATORS[x]]) if x in _UFUNCS_OF_OPERATORS else None
        for x in OPERATORS
    ],
    {
        x: _elementwise(OPS[name])
        for x, name in {2: "square", 0.5: "sqrt", -1: "reciprocal"}.items()
    },
    _elementwise(OPS["where"]),
    _MATMUL,
)
interpreter.set_tables(_by_id, _methods, _identify, foreign, observing)
