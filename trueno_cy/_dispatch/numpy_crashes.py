"""Calls that crash NumPy 2.4, which a fallback must not hand over as they are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy._dispatch import registry
from trueno_cy.errors import ShapeError


def _within_reach(number: Any, other: Any) -> Any:
    """Return an infinity for a Python integer beyond the other's dtype: it compares alike."""
    if type(number) is not int or type(other) is int:
        return number
    dtype = other.dtype if hasattr(other, "dtype") else np.asarray(other).dtype
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iu":
        return number
    limits = np.iinfo(dtype)
    return math.inf if number > limits.max else -math.inf if number < limits.min else number


def safe_arguments(
    name: str, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, ...]:
    """Return arguments that mean the same, or raise the error that NumPy should."""
    record, ufunc = registry.find(function) or registry.Record(""), getattr(function, "__self__", 0)
    if record.scans or (isinstance(ufunc, np.ufunc) and function == ufunc.accumulate):
        out = arguments[3] if len(arguments) > 3 else keywords.get("out")
        out = out[0] if type(out) is tuple and out else out
        if isinstance(out, np.ndarray) and out.ndim == 0:
            raise ShapeError(f"{name}: out has shape (), but the result has at least one axis")
    if record.operator == "comparison" and "where" in keywords and len(arguments) >= 2:
        a, b, *rest = arguments
        return _within_reach(a, b), _within_reach(b, a), *rest
    return arguments
