"""The file format of a trace. It holds only numbers and JSON, so loading one runs nothing.

All integers are little-endian. In order:

* the signature, then `_COUNTS`: the version, the bytes of the header, the number of calls, and
  the bytes of the kept outputs;
* the header, a JSON object with the machine and the *sites*: each a function, a source line, and
  the dtype and shape of every output;
* a uint32 for each call, its site; a uint64 for each, its hash; a byte for each, 1 if it is kept;
* the kept outputs, in C order;
* the CRC-32 of all that.
"""

import array
import dataclasses
import json
import os
import struct
import zlib
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling._files import FilePath, replacing
from trueno_cy.profiling._outputs import Form

VERSION = 1
_SIGNATURE = b"\x89trueno_cy trace\n"
_COUNTS = struct.Struct("<IQQQ")
_CRC = struct.Struct("<I")
_CALL_BYTES = 4 + 8 + 1
_LARGEST_HEADER = 1 << 28


class Site(NamedTuple):
    name: str
    filename: str
    lineno: int
    source: str
    forms: tuple[Form, ...]


@dataclasses.dataclass
class Calls:
    """The calls of a trace, in twelve bytes each."""

    machine: dict[str, Any]
    sites: list[Site] = dataclasses.field(default_factory=list)
    site_numbers: "array.array[int]" = dataclasses.field(default_factory=lambda: array.array("I"))
    checksums: "array.array[int]" = dataclasses.field(default_factory=lambda: array.array("Q"))
    kept: dict[int, tuple[NDArray[Any], ...]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.checksums)

    def site(self, position: int) -> Site:
        return self.sites[self.site_numbers[position]]


def write(path: FilePath, calls: Calls) -> None:
    header = json.dumps({"machine": calls.machine, "sites": calls.sites}).encode()
    is_kept = np.zeros(len(calls), np.uint8)
    is_kept[list(calls.kept)] = 1
    outputs = [x.reshape(-1).view(np.uint8) for parts in calls.kept.values() for x in parts]
    counts = _COUNTS.pack(VERSION, len(header), len(calls), sum(x.size for x in outputs))
    numbers = calls.site_numbers[: len(calls)]  # Ctrl-C may have left half a call
    columns = np.array(numbers, "<u4"), np.array(calls.checksums, "<u8"), is_kept
    crc = 0
    with replacing(path) as file:
        for piece in (
            memoryview(_SIGNATURE + counts + header),
            *(x.data for x in (*columns, *outputs)),
        ):
            file.write(piece)
            crc = zlib.crc32(piece, crc)
        file.write(_CRC.pack(crc))


class _Refusal(Exception):
    """Why a file cannot be loaded."""


def _checked_counts(start: bytes, size: int, max_bytes: int) -> tuple[int, int, int]:
    if not start:
        raise _Refusal("is empty")
    if not _SIGNATURE.startswith(start[: len(_SIGNATURE)]):
        raise _Refusal("is not a trueno_cy trace: it does not start with the signature of one")
    counts = start[len(_SIGNATURE) :]
    if (version := int.from_bytes(counts[:4], "little")) > VERSION:
        raise _Refusal(
            f"has format version {version}, newer than the version {VERSION} that this trueno_cy "
            "reads: upgrade trueno_cy"
        )
    if len(counts) < _COUNTS.size:
        raise _Refusal(f"is truncated: it ends after {len(start)} bytes")
    if version == 0:
        raise _Refusal("is damaged: there is no format version 0")
    _, header_bytes, count, kept_bytes = _COUNTS.unpack(counts)
    whole = len(start) + header_bytes + _CALL_BYTES * count + kept_bytes + _CRC.size
    if size != whole:
        cause = "truncated" if size < whole else "oversized"
        raise _Refusal(f"is {cause}: it has {size:,} bytes, but describes {whole:,}")
    if header_bytes > _LARGEST_HEADER:
        raise _Refusal(f"is oversized: its header has {header_bytes:,} bytes")
    if (needed := max(kept_bytes, _CALL_BYTES * count)) > max_bytes:
        raise _Refusal(
            f"is oversized: it holds {needed:,} bytes, and max_bytes allows {max_bytes:,}"
        )
    return header_bytes, count, kept_bytes


def _site(name: Any, filename: Any, lineno: Any, source: Any, outputs: Any) -> Site:
    forms = tuple(Form(dtype, tuple(shape)) for dtype, shape in outputs)
    texts = [name, filename, source, *(form.dtype for form in forms)]
    numbers = [lineno, *(length for form in forms for length in form.shape)]
    if any(type(x) is not str for x in texts) or any(type(n) is not int or n < 0 for n in numbers):
        raise ValueError("a field of a call has the wrong type")
    if any(len(form.shape) > 64 for form in forms):
        raise ValueError("a shape has more than 64 axes")
    return Site(name, filename, lineno, source, forms)


def _parse(body: NDArray[np.uint8], header_bytes: int, count: int) -> Calls:
    ends = np.cumsum([header_bytes, 4 * count, 8 * count, count])
    text, numbers, checksums, is_kept, outputs = np.split(body, ends)
    header = json.loads(text.tobytes())
    calls = Calls(dict(header["machine"]), [_site(*fields) for fields in header["sites"]])
    if count and numbers.view("<u4").max() >= len(calls.sites):
        raise ValueError("a call has no site")
    calls.site_numbers.frombytes(numbers.view("<u4").astype(np.uint32).tobytes())
    calls.checksums.frombytes(checksums.view("<u8").astype(np.uint64).tobytes())
    for position in np.flatnonzero(is_kept).tolist():
        parts = []
        for form in calls.site(position).forms:
            if form.nbytes > outputs.size:
                raise ValueError("the kept outputs are smaller than their shapes")
            parts.append(outputs[: form.nbytes].view(form.storage).reshape(form.shape))
            outputs = outputs[form.nbytes :]
        calls.kept[position] = tuple(parts)
    if outputs.size:
        raise ValueError("the kept outputs are larger than their shapes")
    return calls


def _read(file: BinaryIO, max_bytes: int) -> Calls:
    start, size = file.read(len(_SIGNATURE) + _COUNTS.size), os.fstat(file.fileno()).st_size
    header_bytes, count, _ = _checked_counts(start, size, max_bytes)
    body = np.fromfile(file, np.uint8, size - len(start) - _CRC.size)
    if file.read() != _CRC.pack(zlib.crc32(body.data, zlib.crc32(start))):
        raise _Refusal("is damaged: its contents do not match their CRC")
    body.flags.writeable = False
    try:
        return _parse(body, header_bytes, count)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise _Refusal(f"is damaged: its header is not valid ({error})") from None


def read(path: FilePath, max_bytes: int) -> Calls:
    path = os.fsdecode(path)
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise _Refusal("is not a regular file")
        with open(path, "rb") as file:
            return _read(file, max_bytes)
    except _Refusal as refusal:
        raise InvalidInputError(f"the trace file {path!r} {refusal}") from None
