"""Which functions the machine knows, and how it does each. Importing this starts the machine."""

import builtins
import functools
import inspect
import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from trueno_cy._compiler import (
    calls,
    chains,
    constructors,
    foreign,
    interpreter,
    methods,
    models,
    observing,
    operators,
    reductions,
)
from trueno_cy._compiler.arithmetic import Elementwise
from trueno_cy._compiler.body import OPERATORS
from trueno_cy._compiler.fused import Follower
from trueno_cy._compiler.source import with_sites
from trueno_cy._dispatch import registry
from trueno_cy._ops import ufunc_methods
from trueno_cy._ops.elementwise import parametrised, parts, promotion
from trueno_cy._ops.elementwise.function import Function
from trueno_cy._ops.elementwise.table import OPS, ROWS, Op
from trueno_cy._ops.matmul.api import matmul
from trueno_cy._ops.reduce.dot import dot
from trueno_cy._ops.reduce.table import kernel_for

# The parameters with which each of these neither warns nor changes anything.
_PURE = {
    "arange": "start stop step", "diag": "v k",
    "diagonal": "a offset", "reshape": "a shape", "ravel": "a", "transpose": "a axes",
    "swapaxes": "a axis1 axis2", "moveaxis": "a source destination", "squeeze": "a axis",
    "expand_dims": "a axis", "broadcast_to": "array shape", "tile": "A reps",
    "repeat": "a repeats axis", "flip": "m axis", "triu": "m k", "tril": "m k", "shape": "a",
    "ndim": "a", "size": "a axis", "atleast_1d": "a", "atleast_2d": "a", "nonzero": "a",
    "count_nonzero": "a axis", "pad": "array pad_width mode constant_values",
    "flatnonzero": "a", "take": "a indices axis", "take_along_axis": "arr indices axis",
    "compress": "condition a axis",
    "linalg.inv": "a", "linalg.solve": "a b", "linalg.cholesky": "a",
}  # fmt: skip
_PURE_METHODS = {
    "reshape": "a first second third fourth", "transpose": "a first second third fourth",
    "ravel": "a", "flatten": "a", "swapaxes": "a axis1 axis2", "squeeze": "a axis", "item": "a",
    "diagonal": "a offset",
}  # fmt: skip
_JOINS = {
    "concatenate": "arrays axis", "stack": "arrays axis", "vstack": "tup", "hstack": "tup",
    "column_stack": "tup",
}  # fmt: skip
_MODELS = {model.__name__: model for model in models.OF_NUMPY}
_PURE_BUILTINS = ("int", "float", "bool", "min", "max", "range", "slice", "tuple", "round")
_PURE_MATH = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan2", "hypot", "floor", "ceil", "pow")
# An eigenvector's sign is not LAPACK's, and the program could tell.
_NEVER_SUBSTITUTED = (np.linalg.eigh,)

_by_id: dict[object, calls.Function] = {}  # and by a ufunc's bound method, which has no lasting id
_methods: dict[str, calls.Function | None] = {}  # None until `_identify_method` is asked
_known: list[object] = []  # keeps their ids theirs


def _enter(function: calls.Function, *callees: object) -> None:
    # Instructions borrow the function, and another thread may be entering the same callee.
    _known.extend((function, *callees))
    _by_id.update({id(callee): function for callee in callees})


def _numpys(name: str) -> Any:
    return functools.reduce(getattr, name.split("."), np)


def _swapped(theirs: Any) -> Any:
    return registry.wrapper_of(theirs) if registry.find(theirs) else theirs


def _enter_numpys(name: str, function: calls.Function, *, is_method: bool = False) -> None:
    """Enter a function of NumPy's, such as "linalg.norm", and the drop-in's of that name."""
    theirs = _numpys(name)
    swapped = _swapped(theirs)
    if swapped is not theirs and theirs not in _NEVER_SUBSTITUTED:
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
def _elementwise(op: Op, is_silent: bool = False, alias: str = "") -> Elementwise:
    numpy_func = promotion.numpy_func_of(op)
    name = alias or (numpy_func.__name__ if numpy_func else op.name)
    return Elementwise(name, op, functools.partial(_resolve, op), is_silent)


def _model(function: Any, callee: Any = None, parameters: str = "") -> calls.Model:
    """With `parameters`, `callee` is pure, and takes the calls that the model does not."""

    @functools.cache
    def load() -> FunctionType:
        code = with_sites(function.__code__, _MODELS_FOLLOWER)
        loaded = FunctionType(code, function.__globals__, None, function.__defaults__)
        loaded.__kwdefaults__ = function.__kwdefaults__
        return loaded

    return calls.Model(load, function not in models.FOR_ANY_LAYOUT, callee, parameters)


def _enter_elementwise() -> None:
    for record in registry.records():
        if type(record.row) is Op:
            _enter(calls.Map(_elementwise(record.row, True)), record.function)
    for value in (vars(parametrised) | vars(parts)).values():  # the rows that the models call
        if isinstance(value, Function):
            _enter(calls.Map(_elementwise(value._op, True)), value)
    for op in OPS.values():
        if op.numpy_func and op.home == "tc":
            _enter_numpys(op.name, calls.Map(_elementwise(op)))
            for alias in op.aliases:
                if getattr(np, alias) is not getattr(np, op.name):
                    _enter_numpys(alias, calls.Map(_elementwise(op, alias=alias)))
    _enter_numpys("where", calls.Map(_elementwise(OPS["where"])))
    clip = calls.Clip(*(_elementwise(OPS[name]) for name in ("clip", "maximum", "minimum")))
    _enter(clip, parametrised.clip)
    _enter_numpys("clip", clip, is_method=True)
    _enter(calls.Map(_elementwise(OPS["abs"]), abs), abs)
    for name in ("leaky_relu", "elu", "gelu"):
        _enter(_model(getattr(models, name)), getattr(parametrised, name))
    for name in parts.__all__:
        _enter_numpys(name, _model(getattr(models, name)))
        _enter(_model(getattr(models, name)), getattr(parts, name))
    _methods["conj"] = _methods["conjugate"] = _model(models.conj)


def _reduction(record: registry.Record) -> reductions.Reduction:
    def reduction_kernel(dtype: np.dtype[Any], is_long: bool) -> Any:
        return kernel_for(record.row, dtype, is_long)

    takes = list(inspect.signature(record.function).parameters)
    return reductions.Reduction(
        record.function,
        reduction_kernel if record.fuses else None,
        "a axis keepdims ddof" if "ddof" in takes else "a axis keepdims",
        2 if takes[1] == "axis" else 1,
        record.row.may_warn,
    )


def _paths(record: registry.Record) -> list[str]:
    """Return where NumPy has what an operation stands in for, such as "linalg.norm"."""
    module = getattr(record.numpy_func, "__module__", "numpy")
    return [f"{module}.{name}".removeprefix("numpy.") for name in registry.numpy_funcs(record)]


def _enter_reductions() -> None:
    for record in filter(foreign.is_reduction, registry.records()):
        for name in _paths(record):
            _enter_numpys(name, _reduction(record), is_method=hasattr(np.ndarray, name))
        _enter(_reduction(record), record.function)


def _copy(callee: Callable[..., Any], parameters: str, **traits: bool) -> constructors.Copy:
    function = constructors.Copy(callee, parameters)
    for name, value in traits.items():
        setattr(function, name, value)
    return function


def _enter_others() -> None:
    for name, parameters in _PURE_METHODS.items():
        _methods[name] = calls.Pure(getattr(np.ndarray, name), parameters)
    for module, names in ((builtins, _PURE_BUILTINS), (math, _PURE_MATH)):
        for callee in (getattr(module, name) for name in names):
            _enter(calls.Pure(callee, "first second third"), callee)
    _enter(calls.Length(), len)
    _enter(calls.TypeTest(isinstance, "object classes"), isinstance)
    _enter_numpys("isscalar", calls.TypeTest(np.isscalar, "element"))

    for name, number in {"empty": None, "zeros": 0, "ones": 1, "full": ...}.items():
        _enter_numpys(name, constructors.Fill(number, False))
        _enter_numpys(f"{name}_like", constructors.Fill(number, True))
    _enter_numpys("array", _copy(np.array, "a dtype"))
    _enter_numpys("copy", _copy(np.copy, "a"))
    _enter_numpys("asarray", _copy(np.asarray, "a dtype", may_return_source=True))
    _methods["copy"] = _copy(np.ndarray.copy, "a", is_c_ordered=True)
    _methods["astype"] = _copy(np.ndarray.astype, "a dtype", needs_dtype=True)
    _enter_numpys("roll", constructors.Roll("a shift axis"))
    _enter_numpys("eye", constructors.Identity(np.eye, "N M k"))
    _enter_numpys("identity", constructors.Identity(np.identity, "n"))
    for name, joining in zip(_JOINS, constructors.Joining, strict=True):
        join = constructors.Join(getattr(np, name), _JOINS[name])
        join.joining = joining
        _enter_numpys(name, join)

    _enter_numpys("matmul", _MATMUL)
    _enter_numpys("dot", reductions.Product(dot, 2), is_method=True)
    _enter(_model(models.total), sum)
    _enter_numpys("round", _model(models.round_), is_method=True)


def _enter_ufunc_methods() -> None:
    def enter(ufunc: np.ufunc, name: str, function: calls.Function) -> None:
        swapped = getattr(registry.wrapper_of(ufunc), name)
        function.substitute = swapped
        _by_id[getattr(ufunc, name)] = function
        _enter(function, swapped)

    for ufunc, name in ufunc_methods.WITH_KERNELS:
        enter(ufunc, name, calls.Function())
    for ufunc, row in ufunc_methods.ROWS.items():
        enter(ufunc, "reduce", _model(methods.calling(methods.reduce, getattr(np, row))))
    for op in OPS.values():
        if op.numpy_func and op.home == "tc" and op.arity == 2:
            ufunc = getattr(np, op.name)
            enter(ufunc, "outer", _model(methods.calling(methods.outer, ufunc)))


def _enter_by_name(name: str) -> None:
    """Enter one of NumPy's functions that is pure, has a model, or else has just a substitute."""
    theirs, parameters = _numpys(name), _PURE.get(name, "")
    record = registry.find(theirs)
    if name in _MODELS:
        function: calls.Function = _model(_MODELS[name], _swapped(theirs), parameters)
    else:
        function = calls.Pure(_swapped(theirs), parameters)
    _enter_numpys(name, function, is_method=bool(record) and hasattr(np.ndarray, name))
    if record and record.method is not None:
        method = _methods[name] = calls.Function()
        method.substitute = record.method


def _identify(callee: Any) -> calls.Function:
    """Return how the machine does a ufunc, or a function of NumPy's or ours, that is new to it."""
    op: Any = OPS.get(getattr(callee, "__name__", ""))
    if type(callee) is np.ufunc and foreign.is_scipys(callee, op):
        _enter(calls.Map(_elementwise(op, True)), callee)
    elif record := registry.find(theirs := getattr(callee, "_numpy_func", callee)):
        for name in _paths(record) if id(theirs) not in _by_id else ():
            _enter_by_name(name)
    if id(callee) not in _by_id and type(callee) is not np.ufunc:  # a program may make many ufuncs
        _enter(_UNKNOWN, callee)
    return _by_id.get(id(callee), _UNKNOWN)


def _identify_method(name: str) -> calls.Function:
    _identify(getattr(np, name))
    function = _methods[name] = _methods[name] or _UNKNOWN
    return function


def _enter_substitutes() -> None:
    """A family that is not yet imported waits until the program calls one of its functions."""
    for name in _PURE.keys() | _MODELS.keys():
        if name.rpartition(".")[2] not in registry.homes:
            _enter_by_name(name)
    _enter_by_name("ascontiguousarray")  # a function in C, which the machine does not ask about
    for name in (*registry.homes, *(record.name for record in registry.records())):
        if callable(getattr(np.ndarray, name, None)):
            _methods.setdefault(name, None)


_UNKNOWN = calls.Function()
_MODELS_FOLLOWER = Follower(with_sites)
_MATMUL = reductions.Product(matmul, 8)
_enter_elementwise()
_enter_reductions()
_enter_others()
_enter_ufunc_methods()
_enter_substitutes()

chains.set_rows({op.name: row for row, op in enumerate(ROWS)})
operators.set_operations(
    [
        _elementwise(OPS[foreign.UFUNCS_OF_OPERATORS[x]])
        if x in foreign.UFUNCS_OF_OPERATORS
        else None
        for x in OPERATORS
    ],
    {
        x: _elementwise(OPS[name])
        for x, name in {2: "square", 0.5: "sqrt", -1: "reciprocal"}.items()
    },
    _elementwise(OPS["where"]),
    _MATMUL,
)
interpreter.set_tables(_by_id, _methods, _identify, _identify_method, foreign, observing)
