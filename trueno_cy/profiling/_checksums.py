"""Checksums of a kernel's output, and the record of where two runs part."""

import collections
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._text import one_line

_FNV_OFFSET, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
_CHECKED_VALUES = 64


def fnv1a_f32_checksum(data: ArrayLike) -> int:
    """Return the 64-bit FNV-1a hash of the first 64 values, as little-endian float32 in C order.

    It is blind to the rest of the array, which `trace` is not.

    Parameters
    ----------
    data : array_like
        The values.

    Returns
    -------
    int
        The hash.

    Examples
    --------
    >>> hex(tc.profiling.fnv1a_f32_checksum([]))  # FNV's offset basis
    '0xcbf29ce484222325'
    """
    values: Any = data
    if isinstance(data, DeviceArrayBase):
        values = values.reshape(-1)[:_CHECKED_VALUES].get()
    first = numeric_array("fnv1a_f32_checksum", "data", values).flat[:_CHECKED_VALUES]
    with np.errstate(all="ignore"):
        octets = first.astype("<f4").tobytes()
    checksum = _FNV_OFFSET
    for octet in octets:
        checksum = (checksum ^ octet) * _FNV_PRIME % 2**64
    return checksum


@dataclasses.dataclass(frozen=True)
class KernelChecksum:
    """The checksum of one kernel's output, in a layer and at a position of the sequence.

    Parameters
    ----------
    name : str
        The kernel.
    layer_idx, position : int
        The layer, and the position in the sequence.
    checksum : int
        The `fnv1a_f32_checksum` of the output.

    Examples
    --------
    >>> profiler = tc.profiling.BrickProfiler.enabled()
    >>> profiler.record_checksum("rope", 3, 7, [1.0, 2.0])
    >>> profiler.get_checksums()[0].layer_idx
    3
    """

    name: str
    layer_idx: int
    position: int
    checksum: int


@dataclasses.dataclass(frozen=True)
class DivergenceInfo:
    """The first place where a run differs from its reference. The parameters are attributes too.

    Parameters
    ----------
    kernel_name : str
        The function.
    layer_idx, position : int
        From a `Trace`, `position` is the number of calls before this one, and `layer_idx` is how
        many of those were to the same function from the same line.
    expected_checksum, actual_checksum : int
        The hashes in the reference and in this run.
    filename, lineno, source : optional
        Where the call is, and the text of that line. Only a `Trace` fills in these and the rest.
    kind : str, optional
        "values", "shape", "dtype", "missing" (only the reference made the call), "extra" (it did
        not) or "function" (it called another).
    detail : str, optional
        The same in words, with figures.
    index, max_ulps : optional
        With kept outputs: the index of the first element that differs beyond the tolerance, and the
        greatest distance between any two, in representable numbers; infinite beside a NaN.

    Examples
    --------
    >>> with tc.trace(keep=True) as reference:
    ...     y = tc.sqrt([1.0, 4.0])
    >>> with tc.trace(keep=True) as suspect:
    ...     y = tc.sqrt([1.0, 5.0])
    >>> found = suspect.find_divergence(reference)
    >>> found.kernel_name, found.kind, found.index
    ('sqrt', 'values', (1,))
    """

    kernel_name: str
    layer_idx: int
    position: int
    expected_checksum: int
    actual_checksum: int
    _: dataclasses.KW_ONLY
    filename: str | None = None
    lineno: int | None = None
    source: str = ""
    kind: str = "values"
    detail: str = ""
    index: tuple[int, ...] | None = None
    max_ulps: float | None = None

    def __str__(self) -> str:
        return (
            f"DIVERGENCE at '{self.kernel_name}' (layer {self.layer_idx}, pos {self.position}): "
            f"expected 0x{self.expected_checksum:016X}, got 0x{self.actual_checksum:016X}"
        )

    def explain(self) -> str:
        """Return the message, followed by the source line and what differs."""
        place = "" if self.filename is None else f"{self.filename}:{self.lineno}"
        below = (place, self.source and f"  {self.source}", self.detail)
        return "\n".join(map(one_line, [str(self), *(f"  {line}" for line in below if line)]))


def first_mismatch(
    actual: list[KernelChecksum], expected: list[KernelChecksum]
) -> DivergenceInfo | None:
    """Records with one key match in order, and the last expected one serves for the rest."""
    theirs = collections.defaultdict[Any, collections.deque[int]](collections.deque)
    for record in expected:
        theirs[record.name, record.layer_idx, record.position].append(record.checksum)
    for record in actual:
        key = record.name, record.layer_idx, record.position
        if queue := theirs.get(key):
            checksum = queue.popleft() if len(queue) > 1 else queue[0]
            if checksum != record.checksum:
                return DivergenceInfo(*key, checksum, record.checksum)
    return None
