"""Calls that crash NumPy 2.4, which a fallback must not hand over as they are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy._dispatch import registry
from trueno_cy.errors import ShapeError

Arguments = tuple[Any, ...]


def _within_reach(number: Any, other: Any) -> Any:
    """Return an infinity for a Python integer beyond the other's dtype: it compares alike."""
    if type(number) is not int or type(other) is int:
        return number
    dtype = other.dtype if hasattr(other, "dtype") else np.asarray(other).dtype
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iu":
        return number
    limits = np.iinfo(dtype)
    return math.inf if number > limits.max else -math.inf if number < limits.min else number


def _of_comparison(name: str, arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    if "where" not in keywords or len(arguments) < 2:
        return arguments
    a, b, *rest = arguments
    return _within_reach(a, b), _within_reach(b, a), *rest


def _of_scan(name: str, arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    out = arguments[3] if len(arguments) > 3 else keywords.get("out")
    out = out[0] if type(out) is tuple and out else out
    if isinstance(out, np.ndarray) and out.ndim == 0:
        raise ShapeError(f"{name}: out has shape (), but the result has at least one axis")
    return arguments


def guard_of(function: Any) -> Callable[[str, Arguments, dict[str, Any]], Arguments] | None:
    """It returns arguments that mean the same, or raises the error that NumPy should."""
    record, ufunc = registry.find(function) or registry.Record(""), getattr(function, "__self__", 0)
    if record.scans or (isinstance(ufunc, np.ufunc) and function == ufunc.accumulate):
        return _of_scan
    return _of_comparison if record.operator == "comparison" else None
