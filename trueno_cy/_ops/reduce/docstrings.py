"""Docstrings of the reductions that differ only in their row of the table."""

from collections.abc import Callable
from typing import Any

from trueno_cy._ops.examples import example_of

_PARAMETERS = {
    "a": "array_like\n    The input.",
    "axis": "int or tuple of ints, optional\n    The axes to reduce; by default, all.",
    "dtype": "dtype, optional\n    The dtype of the arithmetic and of the result.",
    "out": "ndarray, optional\n    Where to write the result.",
    "ddof": "float, optional\n    The divisor is the number of elements minus this.",
    "keepdims": "bool, optional\n    Whether the reduced axes stay, with length 1.",
    "initial": "scalar, optional\n    One more element for each result.",
    "where": "array_like of bool, optional\n    Which elements count. It is broadcast to `a`.",
    "mean": "array_like, optional\n    The centre. Unless it is the mean, NumPy does the work.",
    "correction": "float, optional\n    Another name for `ddof`.",
}
_ONE_AXIS = {"axis": "int, optional\n    The axis to search; by default, the flattened array."}


def of_reduction(function: Callable[..., Any], summary: str) -> str:
    name, code = function.__name__, function.__code__
    texts = _PARAMETERS | _ONE_AXIS if "arg" in name else _PARAMETERS
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return (
        f"{summary}\n\nParameters\n----------\n"
        + "".join(f"{x} : {texts[x]}\n" for x in names)
        + "\nReturns\n-------\nndarray or scalar\n"
        + f"    Of the shape and dtype that ``numpy.{name}`` gives.\n\n"
        + f"Examples\n--------\n{example_of(name)}\n"
    )
