"""`QuantizedMatrix`."""

from __future__ import annotations

import itertools
import operator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._ops.quant import cpu, formats
from trueno_cy._ops.quant.formats import PANEL, Bytes, Format
from trueno_cy.errors import ShapeError

_LONGEST_SIDE = 2**56
# The `gguf` package reads f32 and f16 tensors as floats.
_ELEMENT_TYPES = {"f32": "f", "f16": "eH", "bf16": "H"}


class QuantizedMatrix(cpu.Packed):
    """An immutable matrix in one of GGUF's formats, made by `quantize` or `from_ggml`.

    Examples
    --------
    >>> weight = tc.quant.quantize([[1.0, 2.0], [3.0, 4.0]], "f16")
    >>> weight.take([1])
    array([[3., 4.]], dtype=float32)
    >>> copy = tc.quant.QuantizedMatrix.from_ggml(weight.to_ggml(), "f16", (2, 2))
    >>> copy.dequantize().tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """

    __slots__ = ("__weakref__", "_format", "_panels", "_shape")

    _format: Format
    _panels: Any
    _shape: tuple[int, int]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise TypeError("a QuantizedMatrix is made by quantize or QuantizedMatrix.from_ggml")

    @classmethod
    def _over(cls, panels: Any, format: Format, shape: tuple[int, int]) -> Self:
        matrix = cls.__new__(cls)
        matrix._panels, matrix._format, matrix._shape = panels, format, shape
        if isinstance(panels, np.ndarray):
            matrix._point_at(panels, format.code, *shape)
        return matrix

    def _columns(self, start: int, stop: int) -> Self:
        """Return a view of some whole blocks of every row."""
        first, last = (PANEL * self._format.row_bytes(column) for column in (start, stop))
        return self._over(self._panels[:, first:last], self._format, (self._shape[0], stop - start))

    @staticmethod
    def from_ggml(data: Any, format: str, shape: tuple[int, int]) -> QuantizedMatrix:
        """Copy a tensor's bytes as a GGUF file holds them.

        Parameters
        ----------
        data : array or buffer
            The bytes. If it has several axes, the leading ones must count the rows.
        format : str
            One of ``tc.quant.FORMATS``.
        shape : pair of ints
            NumPy's ``(rows, columns)``, which is the reverse of the order in the file.
        """
        kind = formats.format_named("from_ggml", format)
        rows, columns = _checked_shape(shape)
        kind.check_width("from_ggml", f"shape {shape}", columns)
        given, row_bytes = _bytes_of(data, kind), kind.row_bytes(columns)
        if given.size != rows * row_bytes:
            raise ShapeError(
                f"from_ggml: data has {given.size} bytes, but a {kind.name} matrix of shape "
                f"{(rows, columns)} has {rows * row_bytes}"
            )
        if (
            given.size
            and given.ndim > 1
            and rows not in itertools.accumulate(given.shape[:-1], operator.mul)
        ):
            raise ShapeError(
                f"from_ggml: data is laid out as {given.shape} bytes, but shape {(rows, columns)} "
                f"needs {(rows, row_bytes)}; a GGUF file lists a shape as (columns, rows)"
            )
        if max(rows, columns) > _LONGEST_SIDE:  # and the other is 0
            raise ShapeError(f"from_ggml: shape {(rows, columns)} is too large for a matrix")
        panels = formats.new_panels(kind, rows, columns)
        for ours, theirs in formats.paired_fields(kind, panels, given.reshape(rows, row_bytes)):
            ours[...] = theirs
        return QuantizedMatrix._over(panels, kind, (rows, columns))

    @property
    def shape(self) -> tuple[int, int]:
        """``(rows, columns)``, which is ``(out, in)`` for `nn.linear`."""
        return self._shape

    @property
    def format(self) -> str:
        """The format's name, in small letters."""
        return self._format.name

    @property
    def nbytes(self) -> int:
        """The size in a GGUF file. In memory, the rows are padded to a multiple of 16."""
        return self._shape[0] * self._format.row_bytes(self._shape[1])

    def to_ggml(self) -> Bytes:
        """Return the bytes that a GGUF file holds, as a uint8 array with a row for each row."""
        rows = np.empty((self._shape[0], self._format.row_bytes(self._shape[1])), np.uint8)
        for ours, theirs in formats.paired_fields(self._format, self._panels, rows):
            theirs[...] = ours
        return rows

    def dequantize(self) -> Any:
        """Return the whole matrix in float32."""
        return self.take(np.arange(self._shape[0]))

    def take(self, rows: ArrayLike) -> Any:
        """Return these rows in float32, as ``dequantize()[rows]`` for integers of any shape.

        Parameters
        ----------
        rows : array_like of ints
            The numbers of the rows.
        """
        taken = cpu.take(self, rows)
        if taken is None:
            devices.is_on_device("take", {"rows": rows, "the matrix": self})
            taken = cpu.take(self, checked_rows(rows, self._shape[0]))
        return taken

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise TypeError("a QuantizedMatrix is no array: use nn.linear, or call dequantize()")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape}, format={self.format!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return QuantizedMatrix.from_ggml, (self.to_ggml(), self.format, self._shape)


def check_row_range(lowest: int, highest: int, count: int) -> None:
    if lowest < -count or highest >= count:
        wrong = highest if highest >= count else lowest
        raise IndexError(f"take: rows holds {wrong}, but the matrix has {count} rows")


def checked_rows(rows: Any, count: int) -> NDArray[np.int64]:
    if array_types.hides_elements(rows):
        raise TypeError("take: rows is a masked array, whose hidden numbers would count: fill it")
    array = np.asarray(rows)
    if array.ndim >= 64:
        raise ShapeError(f"take: rows may have 63 axes at most, got {array.ndim}")
    if array.size:
        if type(rows) is int:  # a huge one becomes an object
            check_row_range(rows, rows, count)
        if array.dtype.kind not in "iu":
            raise TypeError(f"take: rows must be integers, got {array.dtype}")
        check_row_range(int(array.min()), int(array.max()), count)
    return np.array(array, np.int64, order="C")


def _checked_shape(shape: Any) -> tuple[int, int]:
    try:
        lengths = [operator.index(length) for length in shape]
    except TypeError:
        raise TypeError(f"from_ggml: shape must be two integers, got {shape!r}") from None
    if len(lengths) != 2 or min(lengths) < 0:
        raise ShapeError(f"from_ggml: shape must be (rows, columns), got {shape!r}")
    return lengths[0], lengths[1]


def _bytes_of(data: Any, format: Format) -> Bytes:
    if array_types.hides_elements(data):
        raise TypeError("from_ggml: data is a masked array, and the formats have no mask: fill it")
    if not isinstance(data, np.ndarray):
        try:
            data = np.asarray(memoryview(data))
        except TypeError:
            raise TypeError(
                f"from_ggml: data must be bytes or a uint8 array, got {type(data).__name__}"
            ) from None
    if data.dtype.char in _ELEMENT_TYPES.get(format.name, ""):
        data = data.astype(data.dtype.newbyteorder("<"), copy=False)
    elif data.dtype.itemsize != 1:
        raise TypeError(f"from_ggml: data must be bytes or a uint8 array, got dtype {data.dtype}")
    return np.ascontiguousarray(data).view(np.uint8)
