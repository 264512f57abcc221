"""Which of NumPy's and SciPy's functions are which of ours."""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy import _arguments, _parametrised, elementwise, integer, nn, reductions
from trueno_cy import numpy as mirrored
from trueno_cy._core import tracing
from trueno_cy._function import Function
from trueno_cy._namesakes import OTHER_NAMES
from trueno_cy.fusion._breaks import is_array, is_placeholder
from trueno_cy.numpy._mirrors import Mirror

# NumPy's functions as `trueno_cy.numpy` has them: with our kernels, and NumPy's errors.
_MIRRORS: dict[Any, Any] = {
    value.__wrapped__: value
    for module in (mirrored, mirrored.linalg)
    for value in vars(module).values()
    if issubclass(type(value), Mirror)
}

_REDUCED = set(reductions.__all__) - {"cumsum", "dot", "minmax", "nanargmax", "nanargmin"}
REDUCTIONS: dict[Any, str] = {getattr(np, other): name for other, name in OTHER_NAMES.items()}
REDUCTIONS |= {getattr(module, name): name for name in _REDUCED for module in (np, reductions)}

_OPERATOR_NAMES = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.power: "pow",
    np.floor_divide: "floordiv", np.remainder: "mod", np.matmul: "matmul", np.bitwise_and: "and",
    np.bitwise_or: "or", np.bitwise_xor: "xor", np.left_shift: "lshift", np.right_shift: "rshift",
    np.less: "lt", np.less_equal: "le", np.equal: "eq", np.not_equal: "ne", np.greater: "gt",
    np.greater_equal: "ge", np.negative: "neg", np.positive: "pos", np.absolute: "abs",
    np.invert: "invert",
}  # fmt: skip


def _register() -> None:
    for module in (elementwise, integer, nn, _parametrised):
        for name, value in vars(module).items():
            if isinstance(value, Function):
                tracing.functions[value] = value
                if isinstance(twin := getattr(np, name, None), np.ufunc):
                    tracing.functions[twin] = value
    tracing.functions |= {np.where: _parametrised._where, np.clip: _parametrised._clip}
    tracing.reductions |= {function: _MIRRORS.get(function, function) for function in REDUCTIONS}


_register()


def identify(function: Any) -> Any:
    """Return the key under which the tables know a function."""
    if issubclass(type(function), Mirror):
        return function.__wrapped__
    # SciPy may be imported at any time, or never.
    name = getattr(function, "__name__", "")
    ours = getattr(elementwise, name, None)
    if (
        ours
        and ours._op.promotion == "scipy"
        and getattr(sys.modules.get("scipy.special"), name, None) is function
    ):
        tracing.functions[function], _MIRRORS[function] = ours, Mirror(ours, function, __name__)
    return function


def with_our_kernels(function: Any) -> Any:
    return _MIRRORS.get(function, function)


def is_plain(value: Any) -> bool:
    """Whether it is a number, or an ordinary array of them."""
    if is_array(value) or is_placeholder(value) or isinstance(value, np.generic):
        return _arguments.is_numeric(value.dtype)
    return type(value) in (bool, int, float)


@functools.cache
def operator_of(ufunc: np.ufunc, in_place: bool = False) -> Callable[..., Any]:
    """Return the operator of real arrays: by our kernels on numbers, and else as Python has it."""
    original = getattr(operator, f"__{'i' * in_place}{_OPERATOR_NAMES[ufunc]}__")
    mirror = _MIRRORS.get(ufunc)

    def operate(*operands: Any) -> Any:
        if mirror is None or not all(map(is_plain, operands)) or (in_place and ufunc is np.matmul):
            return original(*operands)
        return mirror(*operands, out=operands[0]) if in_place else mirror(*operands)

    return operate
