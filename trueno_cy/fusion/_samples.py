"""Samples: one element with an array's dtype, name and attributes.

What a library's own operation makes of them says what a fused step must give.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from trueno_cy import _labels, _parametrised
from trueno_cy._core.listeners import unobserved
from trueno_cy._neighbours import library_of
from trueno_cy.fusion._proxy import is_proxy

_MOST_REMEMBERED = 1024
_REALS = (float, np.floating)
_IMMUTABLE = (str, int, float, type(None), np.number, np.bool_)

# To ask the library costs as much as to let it do the work of a small array.
_remembered: dict[tuple[Any, ...], Any] = {}


def _source(value: Any) -> Any:
    """Return what has the dtype, name and attributes of an operand."""
    if not is_proxy(value):
        return value
    return value._step.value if value._sample is None else value._sample


def _name(labelled: Any) -> Any:
    return None if library_of(labelled) == "pandas" and labelled.ndim == 2 else labelled.name


def _sample(value: Any) -> Any:
    """Return None for what has no single dtype of numbers."""
    if not _labels.holds_numbers(value):
        return None
    if _labels.is_dataset(value):
        variables = {name: _sample(array) for name, array in value.data_vars.items()}
        return sys.modules["xarray"].Dataset(variables, attrs=value.attrs)
    if np.isscalar(value) or len(dtypes := _labels.dtypes_of(value)) != 1:
        return value if np.isscalar(value) else None
    one = np.ones(1, dtypes.pop())
    if not _labels.is_labelled(value):
        return one
    if library_of(value) == "xarray":
        return sys.modules["xarray"].DataArray(one, name=value.name, attrs=value.attrs)
    sample = sys.modules["pandas"].Series(one, name=_name(value))
    sample.attrs = value.attrs
    return sample


def of_original(original: Any, operands: Sequence[Any]) -> Any:
    """Return what the library's own operation makes of samples of the operands, or None."""
    samples = [_sample(x) for x in operands]
    if any(x is not None and y is None for x, y in zip(operands, samples, strict=True)):
        return None
    try:
        with np.errstate(all="ignore"):
            return original(*samples)
    except (ArithmeticError, TypeError, ValueError):
        return None  # the real operation words the error


def _is_numpys(ours: Any, values: tuple[Any, ...]) -> bool:
    if ours is not _parametrised.clip:
        return _labels.is_numpys(ours.__name__, values)
    limits = [limit for limit in values[1:] if limit is not None]
    return all(map(np.isscalar, limits)) and (not limits or limits[0] <= limits[-1])


def _rehearse(ours: Any, original: Any, operands: Sequence[Any], library: str) -> Any:
    if (sample := of_original(original, operands)) is None:
        return None
    values = tuple(x if x is None or np.isscalar(x) else np.asarray(_sample(x)) for x in operands)
    if library == "pandas" and not _is_numpys(ours, values):
        return None
    return sample if ours(*values).dtype == sample.dtype else None


def _traits(value: Any, is_limit: bool) -> tuple[Any, ...] | None:
    """Return all about an operand that a rehearsal depends on, or None if that could change."""
    if isinstance(value, _IMMUTABLE):
        is_amount = isinstance(value, _REALS) and not is_limit
        return type(value), value == 0 if is_amount else value
    if (library := library_of(value)) not in ("pandas", "xarray"):
        return (type(value), value.dtype) if hasattr(type(value), "shape") else None
    attributes = value.attrs
    labels = _name(value), *attributes, *attributes.values()
    for label in labels:
        if not isinstance(label, _IMMUTABLE):
            return None
    keeps = library == "xarray" and sys.modules["xarray"].get_options()["keep_attrs"]
    return type(value), frozenset(_labels.dtypes_of(value)), labels, *map(type, labels), keeps


def of_step(ours: Any, original: Any, operands: Sequence[Any], library: str) -> Any:
    """Return a sample of the result, if `ours` does to these operands what `original` does."""
    sources = [_source(x) for x in operands]
    traits = [_traits(x, ours is _parametrised.clip) for x in sources]
    key = (ours, original, library, *traits)
    if (sample := _remembered.get(key)) is None:
        sample = unobserved(_rehearse, ours, original, sources, library)
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        if None not in traits:
            _remembered[key] = sample
    return sample


def named_as(sample: Any, value: Any) -> Any:
    """Give a result the name and attributes of a sample."""
    if _labels.is_labelled(sample) and _labels.is_labelled(value):
        if value.attrs or sample.attrs:
            value.attrs = sample.attrs
        if _labels.is_dataset(value):
            for name in value.data_vars:
                value[name].attrs = sample[name].attrs
        elif (library_of(value) == "xarray" or value.ndim == 1) and value.name is not sample.name:
            value.name = sample.name
    return value
