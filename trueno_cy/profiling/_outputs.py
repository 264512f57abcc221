"""A call's result as arrays of numbers: their hash, and where two of them differ."""

import functools
import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array.array_types import is_masked
from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._dispatch.interop import library_of
from trueno_cy._ops.hash.cpu import hash_of

_NUMBERS = frozenset(
    ["bool", "float16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
_CHUNK = 1 << 16


class Form(NamedTuple):
    """The dtype's name and the shape of one array of a result."""

    dtype: str
    shape: tuple[int, ...]

    @property
    def storage(self) -> np.dtype[Any]:
        """What is not a number, such as a string or a date, is kept as the hash of its text."""
        return np.dtype(self.dtype if self.dtype in _NUMBERS else np.uint64).newbyteorder("<")

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.storage.itemsize


def is_lazy(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None


@functools.lru_cache(maxsize=64)
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name  # which NumPy takes microseconds to make


def _digest(item: Any) -> int:
    text = repr(item).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest())


def _fits_one_array(frame: Any) -> bool:
    """Whether that would neither round large integers nor make objects of numbers."""
    dtypes = set(frame.dtypes)
    if len(dtypes) <= 1:
        return True
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iufc" for dtype in dtypes):
        return False
    integers = (column for _, column in frame.items() if column.dtype.kind in "iu")
    return all(column.between(-(2**53), 2**53).all() for column in integers)


def parts_of(result: Any) -> Iterator[tuple[Form, NDArray[Any]]]:
    """Yield the arrays of a result. A lazy one has none: its chunks are traced when computed."""
    if isinstance(result, tuple | Mapping):
        for part in result if isinstance(result, tuple) else result.values():
            yield from parts_of(part)
    elif is_masked(result):
        # What lies under a mask is not defined.
        yield from parts_of((result.filled(np.zeros((), result.dtype)), np.ma.getmaskarray(result)))
    elif library_of(result) == "pandas" and result.ndim == 2 and not _fits_one_array(result):
        yield from parts_of(tuple(column for _, column in result.items()))
    elif not is_lazy(result):
        is_on_gpu = isinstance(result, DeviceArrayBase)
        try:
            array = np.asarray(result.get() if is_on_gpu else result)
        except TypeError:  # another library's array, which will not come to the host unasked
            return
        form = Form(_name_of(array.dtype), array.shape)
        if form.dtype not in _NUMBERS:
            digests = np.fromiter(map(_digest, array.ravel().tolist()), np.uint64, array.size)
            array = digests.reshape(array.shape)
        yield form, array


def _reals(array: NDArray[Any]) -> NDArray[Any]:
    return array[..., np.newaxis].view(array.real.dtype) if array.dtype.kind == "c" else array


def checksum_of(arrays: list[NDArray[Any]]) -> int:
    checksum = 0
    for array in arrays:
        checksum = (checksum * 0x9E3779B97F4A7C15 + hash_of(_reals(array))) % 2**64
    return checksum


def _ranks(values: NDArray[Any]) -> Any:
    """Number all the values of the dtype in order, with both zeros alike."""
    middle = np.uint64(2**63)
    if values.dtype.kind in "bu":
        return values.astype(np.uint64)
    if values.dtype.kind == "i":
        return values.astype(np.int64).view(np.uint64) ^ middle
    sizes = np.abs(values).view(f"u{values.itemsize}").astype(np.uint64)
    return np.where(np.signbit(values), middle - sizes, middle + sizes)


class Difference(NamedTuple):
    elements: int  # beyond the tolerance
    first: tuple[int, ...]  # the index of the first of them
    max_ulps: float


def _compare_chunk(
    actual: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float
) -> tuple[NDArray[np.bool_], float]:
    """Return which elements differ, and the greatest distance."""
    ours, theirs = _ranks(actual), _ranks(expected)
    ulps = np.maximum(ours, theirs) - np.minimum(ours, theirs)
    is_nan, should_be_nan = np.isnan(actual), np.isnan(expected)
    ulps[is_nan & should_be_nan] = 0
    if rtol or atol:
        wide = expected.astype(np.float64)
        gaps = np.abs(actual - wide) if actual.dtype.kind == "f" else ulps
        differs = (ulps > 0) & ~((gaps <= atol + rtol * np.abs(wide)) & np.isfinite(gaps))
    else:
        differs = (ulps > 0) | (~is_nan & (np.signbit(actual) != np.signbit(expected)))
    return differs, math.inf if (is_nan != should_be_nan).any() else int(ulps.max())


def compare(
    actual: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float
) -> Difference | None:
    """Compare two C-ordered arrays of one form. With no tolerance, zeros' signs count too."""
    ours, theirs = _reals(actual).reshape(-1), _reals(expected).reshape(-1)
    numbers = 2 if actual.dtype.kind == "c" else 1
    count, first, max_ulps = 0, 0, 0.0
    for start in range(0, ours.size, _CHUNK):
        chunk = slice(start, start + _CHUNK)
        with np.errstate(all="ignore"):
            differs, ulps = _compare_chunk(ours[chunk], theirs[chunk], rtol, atol)
        places = np.flatnonzero(differs.reshape(-1, numbers).any(axis=1))
        if places.size and not count:
            first = start // numbers + places[0]
        count, max_ulps = count + places.size, max(ulps, max_ulps)
    if not count:
        return None
    return Difference(count, tuple(map(int, np.unravel_index(first, actual.shape))), max_ulps)
