"""What the arrays of pandas and xarray hold, and where their operators mean what NumPy's do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trueno_cy._dispatch.interop import library_of
from trueno_cy._dispatch.validation import is_numeric

ARITHMETIC = ("arithmetic", "division")  # among the kinds of operator
_FLOAT64 = np.dtype(np.float64)


def is_labelled(value: Any) -> bool:
    return library_of(value) in ("pandas", "xarray")


def is_dataset(value: Any) -> bool:
    return hasattr(type(value), "data_vars")


def dtypes_of(value: Any) -> set[Any]:
    if hasattr(type(value), "dtype"):
        return {value.dtype}
    if is_dataset(value):
        return {variable.dtype for variable in value.data_vars.values()}
    if library_of(value) == "pandas":
        # `dtypes` builds a series, which takes as long as a small operation.
        blocks = getattr(value._mgr, "blocks", None)
        return set(value.dtypes) if blocks is None else {block.dtype for block in blocks}
    return {np.asarray(value).dtype}


def holds_numbers(value: Any) -> bool:
    """Whether it is a number or an array of them, with or without labels, in NumPy's dtypes."""
    plain = type(value) in (bool, int, float, np.ndarray, np.memmap) or isinstance(
        value, np.generic
    )
    return bool(plain or library_of(value)) and all(
        isinstance(dtype, np.dtype) and is_numeric(dtype) for dtype in dtypes_of(value)
    )


def have_same_labels(a: Any, b: Any) -> bool:
    """Whether two labelled arrays line up as they are."""
    library = library_of(a)
    if library != library_of(b) or is_dataset(a) or is_dataset(b) or a.shape != b.shape:
        return False
    if library == "pandas":
        return all(ours.identical(theirs) for ours, theirs in zip(a.axes, b.axes, strict=True))
    return bool(
        a.dims == b.dims
        and a.xindexes.keys() == b.xindexes.keys()
        and all(index.equals(b.xindexes[key]) for key, index in a.xindexes.items())
    )


def is_numpys(operator: str | None, inputs: Sequence[Any]) -> bool:
    """Whether pandas gives NumPy's meaning to this operator on these dtypes, whatever the data."""
    kinds = [{dtype.kind.replace("u", "i") for dtype in dtypes_of(x)} for x in inputs]
    if operator == "bitwise":
        return set.union(*kinds) in ({"b"}, {"i"})
    if operator == "division" and not any(dtypes_of(x) == {_FLOAT64} for x in inputs if np.ndim(x)):
        # There, a division by zero gives float64, even of integers.
        return np.isscalar(inputs[1]) and inputs[1] != 0 and "b" not in kinds[0]
    return operator not in ARITHMETIC or not all("b" in of_one for of_one in kinds)
