"""The fallback of a call on masked arrays, where NumPy's function would read hidden values."""

import inspect
from typing import Any

import numpy as np

from trueno_cy._array.array_types import hides_elements
from trueno_cy._dispatch.registry import Record


def masked_call(record: Record, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the function of `numpy.ma`, its arguments and keywords, or None if nothing is hidden.

    Its options have the names of ours, but other positions.
    """
    signature = inspect.signature(record.function)
    given = signature.bind(*arguments, **keywords).arguments
    inputs = list(signature.parameters)[: record.inputs]
    options = {
        name: value
        for name, value in given.items()
        if name not in inputs and value is not signature.parameters[name].default
    }
    advice = "fill it"
    if function := getattr(np.ma, record.name, None):
        known = inspect.signature(function).parameters.keys() - {"out"}
        if not (unknown := sorted(options.keys() - known)):
            return function, [given[name] for name in inputs if name in given], options
        advice += f", or leave out {unknown[0]}"
    for name, value in given.items():
        if name != "out" and hides_elements(value):
            raise TypeError(
                f"{record.name}: {name} is a masked array, whose hidden values would be mixed in: "
                f"{advice}"
            )
    return None
