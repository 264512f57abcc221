"""What every route needs: the callable of a task, and arrays as chunks and as samples."""

import contextlib
import math
import multiprocessing
import threading
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types
from trueno_cy._dispatch.fallback import Degenerate, Unsupported
from trueno_cy._dispatch.validation import Shape
from trueno_cy._runtime import kernels, threads
from trueno_cy.backends import use_backend


def _has_company() -> bool:
    """Whether other tasks may be running. Only the synchronous scheduler uses the main thread."""
    is_main = threading.current_thread() is threading.main_thread()
    return not is_main or multiprocessing.parent_process() is not None


class Task:
    """Calls `function` on one thread, and on the backend that was chosen when it was made."""

    # So that Dask applies it as it would a ufunc.
    nout = 1
    signature = None
    _errors: ClassVar[dict[str, Any]] = {"all": "ignore"}

    def __init__(self, name: str, function: Callable[..., Any], /, **keywords: Any) -> None:
        self.__name__, self._function, self._keywords = name, function, keywords
        chosen = kernels.chosen.get(None)
        self._backend = chosen and chosen.name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        backend = use_backend(self._backend) if self._backend else contextlib.nullcontext()
        token = threads.alone.set(_has_company())
        try:
            with backend, np.errstate(**self._errors):
                return self._function(*arguments, **self._keywords, **keywords)
        finally:
            threads.alone.reset(token)


class WarningTask(Task):
    """It keeps the error state of its thread, as the tasks of NumPy's functions do."""

    _errors: ClassVar = {}


def is_lazy(value: Any) -> bool:
    return isinstance(value, da.Array)


def tidied(value: Any) -> Any:
    """Leave one chunk along an axis of length 0 or 1. Dask would broadcast it to the empty ones."""
    if not is_lazy(value) or not any(len(c) > 1 and sum(c) <= 1 for c in value.chunks):
        return value
    fullest = [c.index(max(c)) if sum(c) <= 1 else None for c in value.chunks]
    return value.blocks[tuple(slice(None) if i is None else slice(i, i + 1) for i in fullest)]


def as_lazy(value: Any, *, masked: bool = False) -> Any:
    """Return a Dask array of ndarrays, or of masked arrays if those will do."""
    if not is_lazy(value):
        if array_types.ufunc_overriders((value,)) or array_types.function_overriders((value,)):
            raise Unsupported(f"an argument of type {type(value).__name__}")
        value = da.from_array(
            value if array_types.is_masked(value) else np.asarray(value), asarray=False
        )
    kind = type(value._meta)
    if kind not in (np.ndarray, np.memmap) and not (masked and has_masks(value)):
        raise Unsupported(f"chunks of type {kind.__name__}")
    return tidied(value)


def has_masks(array: Any) -> bool:
    return array_types.is_masked(array._meta)


def are_known(lengths: Iterable[Any]) -> bool:
    """Dask has NaN for the lengths that depend on the data."""
    return not any(map(math.isnan, lengths))


def known(lengths: Iterable[Any]) -> Shape:
    """Return lengths that the graph cannot do without."""
    if not are_known(shape := tuple(lengths)):
        raise Unsupported("chunks of unknown size")
    return shape


def sample_of(array: Any) -> NDArray[Any]:
    """Return at most one element, with the array's dtype and its empty axes."""
    return np.ones([int(n != 0) for n in array.shape], array.dtype)


def rehearse(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call a public function on samples. `Unsupported` comes out, in place of a fallback."""
    try:
        return function._attempt(*arguments, **keywords)
    except Degenerate as degenerate:
        return degenerate.result()


def meta_of(ndim: int, dtype: Any, *sources: Any) -> NDArray[Any]:
    """Return what tells Dask the type of the chunks, which have masks if a source's have."""
    empty = np.zeros((0,) * ndim, dtype)  # with no axis it has an element, which Dask hashes
    return np.ma.MaskedArray(empty) if any(map(has_masks, sources)) else empty


def joined(array: Any, axes: Iterable[int]) -> Any:
    """Return the array with one chunk along `axes`. The others shrink if that makes them large."""
    split = [axis for axis in axes if array.numblocks[axis] > 1]
    if not split:
        return array
    lengths = [array.shape[axis] for axis in split]
    if not are_known(lengths):
        index = range(array.ndim)
        return da.blockwise(
            Task("join", np.asanyarray),
            [~i if i in split else i for i in index],
            array,
            index,
            new_axes={~i: array.shape[i] for i in split},
            concatenate=True,
            meta=array._meta,
        )
    chunks: dict[int, Any] = dict.fromkeys(split, -1)
    others = [axis for axis in range(array.ndim) if axis not in axes]
    size = math.prod(lengths) * math.prod(
        n for i, n in enumerate(array.chunksize) if i not in split
    )
    if size * array.itemsize > dask.utils.parse_bytes(dask.config.get("array.chunk-size")):
        chunks |= dict.fromkeys(others, "auto")
    return array.rechunk(chunks)


def flattened(array: Any) -> Any:
    """Return the elements in C order. Dask's `ravel` takes no empty chunks, nor unknown ones."""
    if array.ndim == 1:
        return array
    if all(n > 0 for lengths in array.chunks for n in lengths):
        return array.ravel()
    row = math.prod(array.shape[1:])
    return da.blockwise(
        Task("ravel", np.ravel),
        [0],
        array,
        range(array.ndim),
        adjust_chunks={0: lambda rows: rows * row},
        concatenate=True,
        meta=meta_of(1, array.dtype),
    )


def as_one(value: Any) -> Any:
    """Return an argument that every task needs whole, as one key of the graph."""
    if is_lazy(value):
        return joined(tidied(value), range(value.ndim)).to_delayed().item()
    return None if value is None else dask.delayed(value, pure=True, traverse=False)
