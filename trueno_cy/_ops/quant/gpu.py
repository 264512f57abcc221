"""Quantized weights on the device, and the launches of `quant.cu`."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._cuda import array
from trueno_cy._cuda.array import DeviceArray, compact, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div, striding_blocks
from trueno_cy._cuda.memory import Block
from trueno_cy._ops.quant import formats
from trueno_cy._ops.quant.formats import PANEL, Bytes
from trueno_cy._ops.quant.matrix import QuantizedMatrix, check_row_range, checked_rows
from trueno_cy._ops.reduce import gpu as reductions

_FLOAT32, _INT64 = np.dtype(np.float32), np.dtype(np.int64)
_STEP, _CHAIN, _ROUNDED_BYTES = 32, 256, 48
_TILE_ROWS, _TILE_COLUMNS = 64, 128
_FEW_ROWS = 8


class DeviceQuantizedMatrix(QuantizedMatrix, DeviceArrayBase):
    """A `QuantizedMatrix` in the GPU's memory, made by `asarray`.

    `dequantize` and `take` give device arrays, and `take` has its row numbers on either side.

    Examples
    --------
    >>> weight = tc.gpu.asarray(tc.quant.quantize([[1.0, 2.0]], "f16"))  # doctest: +SKIP
    >>> weight.dequantize().get()  # doctest: +SKIP
    array([[1., 2.]], dtype=float32)
    """

    __slots__ = ()

    def _parts(self) -> tuple[Any, ...]:
        """Return what a launch plan knows it by."""
        return self._panels, self._format.code, self.shape

    def get(self) -> QuantizedMatrix:
        """Return a copy on the host."""
        panels = formats.new_panels(self._format, *self.shape)
        panels[...] = self._panels.get()
        return QuantizedMatrix._over(panels, self._format, self.shape)

    def to_ggml(self) -> Bytes:
        """Return the bytes that a GGUF file holds, on the host."""
        return self.get().to_ggml()

    def dequantize(self) -> DeviceArray:
        """Return the whole matrix in float32."""
        return _take(self, None, 0, self.shape[:1])

    def take(self, rows: Any) -> DeviceArray:
        """Return these rows in float32. Row numbers on the device are checked, which waits.

        Parameters
        ----------
        rows : array_like of ints, or DeviceArray
            The numbers of the rows.
        """
        if not isinstance(rows, DeviceArray):
            numbers = checked_rows(rows, self.shape[0])
            if numbers.size == 1:
                return _take(self, None, numbers.item(), numbers.shape)
            return _take(self, array.upload(numbers), 0, numbers.shape)
        if rows.dtype.kind not in "iu":
            raise TypeError(f"take: rows must be integers, got {rows.dtype}")
        if rows.size:
            check_row_range(*reductions.range_of(rows), self.shape[0])
        return _take(self, rows, 0, rows.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return upload, (self.get(),)


def upload(matrix: QuantizedMatrix) -> DeviceQuantizedMatrix:
    if isinstance(matrix, DeviceQuantizedMatrix):
        return matrix
    return DeviceQuantizedMatrix._over(array.upload(matrix._panels), matrix._format, matrix.shape)


@functools.cache
def _kernels() -> dict[str, Kernel]:
    source = source_of("quant.cu", dtype=_FLOAT32)
    layers = (f"{rows}_times_{kind}" for rows in ("row", "tile") for kind in ("reals", "codes"))
    return {name: Kernel(source, name) for name in (*layers, "round_steps", "take_rows")}


def all_kernels() -> Iterator[Kernel]:
    yield from _kernels().values()


def _fields_of(matrix: DeviceQuantizedMatrix) -> tuple[int, ...]:
    """Return a `tc_packed`."""
    view = matrix._panels._view
    return view.pointer, view.strides[0], *matrix.shape, matrix._format.code


def _take(
    matrix: DeviceQuantizedMatrix, rows: DeviceArray | None, first: int, shape: tuple[int, ...]
) -> DeviceArray:
    result = empty((*shape, matrix.shape[1]), _FLOAT32)
    if result.size:
        listed = None if rows is None else compact(rows, dtype=_INT64)
        job = (0 if listed is None else listed._view.pointer, first, math.prod(shape))
        blocks = striding_blocks(ceil_div(result.size, 4))
        kernel = _kernels()["take_rows"]
        kernel.launch(blocks, THREADS, *_fields_of(matrix), *job, result._view.pointer)
    return result


def linear(x: Any, weight: QuantizedMatrix, bias: Any, rounds: bool, out: Any) -> Any:
    (outputs, length), rows = weight.shape, math.prod(x.shape[:-1])
    result = empty((*x.shape[:-1], outputs), _FLOAT32)
    if result.size:
        matrix, reals = upload(weight), compact(to_device(x), dtype=_FLOAT32)
        offsets = None if bias is None else compact(to_device(bias), dtype=_FLOAT32)
        kind, source = "reals", reals._view.pointer
        if rounds and matrix._format.terms > 1 and length:
            rounded = _rounded(reals)
            kind, source = "codes", rounded.pointer
        job = (*_fields_of(matrix), source, rows, 0 if offsets is None else offsets._view.pointer)
        if rows <= _FEW_ROWS:
            name, blocks = f"row_times_{kind}", rows * ceil_div(outputs, PANEL)
            threads = min(max(ceil_div(length, 2 * _CHAIN), 1) * 2 * PANEL, THREADS)
        else:
            name, threads = f"tile_times_{kind}", THREADS
            blocks = ceil_div(rows, _TILE_ROWS) * ceil_div(outputs, _TILE_COLUMNS)
        _kernels()[name].launch(blocks, threads, *job, result._view.pointer)
    return write_out(result, out, isinstance(x, DeviceArray))


def _rounded(x: DeviceArray) -> Block:
    steps = x.size // _STEP
    block, blocks = Block(steps * _ROUNDED_BYTES), ceil_div(x.size // 4, THREADS)
    _kernels()["round_steps"].launch(blocks, THREADS, block.pointer, x._view.pointer, steps)
    return block
