"""Convolutions: each chunk of the result is the "valid" part of a window of the padded image."""

import itertools
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._interop.dask.tasks import Task, as_lazy, as_one, known, meta_of, rehearse, sample_of
from trueno_cy._ops.convolve.plan import plan_of


def _margin(image: Any, axis: int, places: range, boundary: str, fill: Any) -> Any:
    """Return what lies at `places`, which are beyond an edge."""
    length = image.shape[axis]
    if boundary in ("fill", "pad"):
        chunks = [(len(places),) if i == axis else c for i, c in enumerate(image.chunks)]
        return da.full(tuple(map(sum, chunks)), fill, dtype=image.dtype, chunks=chunks)
    if boundary in ("wrap", "circular"):
        return da.take(image, np.array(places) % length, axis)
    folded = np.array(places) % (2 * length)
    return da.take(image, np.minimum(folded, 2 * length - 1 - folded), axis)


def _padded(image: Any, axis: int, before: int, after: int, boundary: str, fill: Any) -> Any:
    length = image.shape[axis]
    first, last = (
        [_margin(image, axis, places, boundary, fill)] if places else []
        for places in (range(-before, 0), range(length, length + after))
    )
    return da.concatenate([*first, image, *last], axis)


def _cut(chunks: tuple[int, ...], length: int) -> list[int]:
    """Return the bounds of the result's chunks: the image's, with the last moved to `length`."""
    inner = {end for end in itertools.accumulate(chunks[:-1]) if end < length}
    return sorted({0, *inner, length})


def _slide(
    flips: bool, function: Any, /, image: Any, kernel: Any, mode: str, boundary: str, fillvalue: Any
) -> Any:
    name = function.__name__
    array, weights = as_lazy(image, masked=True), as_lazy(kernel, masked=True)
    if array.ndim != 2 or weights.ndim != 2:
        plan_of(name, array.shape, weights.shape, "full", "fill", flips)  # raises
    if 0 in known(array.shape + weights.shape):
        raise Unsupported("nothing to slide")
    dtype = rehearse(
        function, sample_of(array), sample_of(weights), mode, boundary, fillvalue
    ).dtype
    # Dask's `take` fails on empty chunks.
    array = array.rechunk([tuple(filter(None, lengths)) for lengths in array.chunks])
    if plan_of(name, array.shape, weights.shape, mode, boundary, flips).swaps:
        array, weights = weights, array
        if not flips:
            array, weights = array[::-1, ::-1].conj(), weights[::-1, ::-1].conj()

    # The fill has the result's dtype.
    windows = array.astype(dtype) if boundary in ("fill", "pad") and mode != "valid" else array
    bounds, sizes = [], []
    for axis, reach in enumerate(n - 1 for n in weights.shape):
        middle = (reach + flips) // 2
        before, after = {"full": (reach, reach), "same": (middle, reach - middle)}.get(mode, (0, 0))
        windows = _padded(windows, axis, before, after, boundary, np.asarray(fillvalue).item())
        bounds.append(_cut(array.chunks[axis], windows.shape[axis] - reach))
    for axis, reach in enumerate(n - 1 for n in weights.shape):
        spans = [slice(start, end + reach) for start, end in itertools.pairwise(bounds[axis])]
        windows = da.concatenate([windows[(slice(None),) * axis + (s,)] for s in spans], axis)
        sizes.append(tuple(span.stop - span.start for span in spans))
    return da.blockwise(
        Task(name, function, mode="valid"),
        "ij",
        windows.rechunk(tuple(sizes), method="tasks"),
        "ij",
        as_one(weights),
        None,
        adjust_chunks={
            key: tuple(np.diff(b).tolist()) for key, b in zip("ij", bounds, strict=True)
        },
        meta=meta_of(2, dtype, array, weights),
    )


convolve, correlate = partial(_slide, True), partial(_slide, False)
