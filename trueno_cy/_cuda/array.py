"""`DeviceArray`, and the transfers between the host and the device."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda import dlpack, manipulation, pinned, recording, walk
from trueno_cy._cuda import driver as _driver
from trueno_cy._cuda.array_base import ArrayBase
from trueno_cy._cuda.memory import Block
from trueno_cy._cuda.numpy_protocols import NumPyProtocols
from trueno_cy._cuda.plans import planned
from trueno_cy._cuda.recording import Number
from trueno_cy._cuda.view import View, compact_strides
from trueno_cy._dispatch import dispatcher, validation
from trueno_cy._dispatch.operands import without_repeats
from trueno_cy._dispatch.validation import Shape
from trueno_cy.errors import InvalidInputError, ShapeError

LEGACY_STREAM = 1  # how `__cuda_array_interface__` names the stream that all our work is on


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool


class DeviceArray(ArrayBase, NumPyProtocols, devices.DeviceArrayBase):
    """An array in the GPU's memory, made by `asarray` or by a function of such arrays.

    Its operators and reductions are trueno_cy's functions. Indexing with integers and slices, `T`,
    `swapaxes`, `transpose` and, where it can, `reshape` give views, as in NumPy. Only `get`,
    `item` and conversions to a Python number bring values to the host, and wait for them.

    Examples
    --------
    >>> x = tc.gpu.asarray([[1.0, 2.0], [3.0, 4.0]])  # doctest: +SKIP
    >>> (2 * x.T[0]).get(), x.sum().item()  # doctest: +SKIP
    (array([2., 6.]), 10.0)
    """

    __slots__ = ("__weakref__",)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise TypeError("a DeviceArray is made by tc.gpu.asarray")

    def _like(self, view: View) -> DeviceArray:
        return self._over(view, self._owner, self._layout.is_writeable)

    def _broadcast_to(self, shape: Shape) -> DeviceArray:
        return self._like(self._view.broadcast_to(shape))

    def _empty(self, shape: Shape, dtype: Any, order: Sequence[int] | None = None) -> DeviceArray:
        return empty(shape, device_dtype("empty", "the result", dtype), order)

    def _uploaded(self, host: NDArray[Any]) -> DeviceArray:
        return upload(host)

    @property
    def device(self) -> str:
        """Where the array is: always "cuda:0", the first visible GPU."""
        return "cuda:0"

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def flags(self) -> Flags:
        view = self._view
        return Flags(view.is_compact(), view.transposed().is_compact(), self._layout.is_writeable)

    @property
    def real(self) -> DeviceArray:
        """A view of the real parts."""
        return self._part(0) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> DeviceArray:
        """A view of the imaginary parts; for a real dtype, read-only zeros."""
        if self.dtype.kind == "c":
            return self._part(1)
        zeros = manipulation.full_like(self, 0)
        return self._over(zeros._view, zeros._owner, False)

    def _part(self, index: int) -> DeviceArray:
        view, dtype = self._view, np.finfo(self.dtype).dtype
        return self._like(view._replace(pointer=view.pointer + index * dtype.itemsize, dtype=dtype))

    def conj(self) -> Any:
        """Return the complex conjugates; for a real dtype, the array itself."""
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (int(self._view.pointer) if self.size else 0, not self._layout.is_writeable),
            "strides": None if self._view.is_compact() else self.strides,
            "stream": LEGACY_STREAM,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.DEVICE

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != dlpack.DEVICE:
            raise BufferError(f"a DeviceArray cannot go to device {dl_device}: call .get()")
        is_versioned = max_version is not None and max_version[0] >= 1
        # PyTorch ends the process at a negative stride, and the first version has no flags.
        is_reversed = any(
            n > 1 and step < 0 for n, step in zip(self.shape, self.strides, strict=True)
        )
        must_copy = is_reversed or not (is_versioned or self._layout.is_writeable)
        if must_copy and copy is False:
            raise BufferError(
                f"a {'reversed' if is_reversed else 'read-only'} DeviceArray cannot be shared"
            )
        is_copy = bool(copy or must_copy)
        shared = self.astype(self.dtype) if is_copy else self
        if stream not in (None, LEGACY_STREAM, -1):
            _driver.synchronize()
        return dlpack.export(shared, is_versioned, is_copy)

    def get(self) -> NDArray[Any]:
        """Return a copy on the host, with the axes in the same order in memory."""
        order = self._view.order
        source = compact(self, order)
        host = np.ndarray(self.shape, self.dtype, strides=source.strides if self.size else None)
        if self.size:
            pinned.fetch(_flat_bytes(host, order), source._view.pointer)
        _report_transfer("to_host", host.nbytes)
        return host

    def item(self) -> Any:
        """Return the only element as a Python number."""
        if self.size != 1:
            raise ShapeError(f"a DeviceArray of shape {self.shape} is not one number")
        return self.get().item()

    def transpose(self, *axes: Any) -> DeviceArray:
        """Return a view with the axes in this order; by default, reversed.

        Parameters
        ----------
        *axes : ints or tuple, optional
            A permutation of the axes.
        """
        return self._like(self._view.transposed(*axes))

    def swapaxes(self, axis1: int, axis2: int) -> DeviceArray:
        """Return a view with two axes exchanged.

        Parameters
        ----------
        axis1, axis2 : int
            The two axes.
        """
        return self._like(self._view.swapped(axis1, axis2))

    def reshape(self, *shape: Any) -> DeviceArray:
        """Return the elements, in C order, in another shape. One length may be -1.

        Parameters
        ----------
        *shape : ints or tuple
            The new lengths.
        """
        view = self._view.reshaped(lengths := self._lengths(*shape))
        return self.copy().reshape(lengths) if view is None else self._like(view)

    def _lengths(self, *shape: Any) -> Shape:
        given = shape[0] if len(shape) == 1 and np.iterable(shape[0]) else shape
        lengths = tuple(map(operator.index, given))
        if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
            lengths = tuple(self.size // known if n == -1 else n for n in lengths)
        if min(lengths, default=0) < 0 or math.prod(lengths) != self.size:
            raise ShapeError(f"reshape: shape {self.shape} cannot become {tuple(given)}")
        return lengths

    def ravel(self, order: str = "C") -> DeviceArray:
        """Return the elements as a vector: a view if they lie in that order with no gaps.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}, optional
            The order in which to read them, as in NumPy.
        """
        axes = manipulation.order_of("ravel", self, order)
        return compact(self.transpose(axes[::-1])).reshape(-1)

    def take(
        self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Any:
        """Return the elements at some places along an axis, like ``numpy.take``.

        Parameters
        ----------
        indices : DeviceArray or array_like of ints
            The places. Those on the host are uploaded.
        axis : int, optional
            By default the array is flattened.
        out : DeviceArray, optional
            Where to write the result.
        mode : {"raise", "wrap", "clip"}, optional
            What becomes of an index out of range. To check those on the device, "raise" waits.
        """
        return manipulation.take(self, indices, axis, out, mode)

    def copy(self, order: str = "C") -> DeviceArray:
        """Return a copy.

        Parameters
        ----------
        order : {"C", "F", "A", "K"}, optional
            Its layout, as in NumPy.
        """
        return _copied_as(self, order, None)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> DeviceArray:
        """Return the elements as `dtype`, with the axes in the same order in memory.

        Parameters
        ----------
        dtype : dtype
            The dtype of the result.
        copy : bool, optional
            If false, an array that has this dtype already is returned as it is.
        """
        if not copy and device_dtype("astype", "the result", dtype) == self.dtype:
            return self
        return _copied_as(self, "K", np.dtype(dtype))

    def __getitem__(self, key: Any) -> DeviceArray:
        return self._indexed(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        assign(self._indexed(key), value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d DeviceArray")
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return upload, (self.get(),)

    def __copy__(self) -> DeviceArray:
        return self.astype(self.dtype)

    def __deepcopy__(self, memo: Any) -> DeviceArray:
        return self.astype(self.dtype)


@planned
def assign(array: DeviceArray, value: Any) -> None:
    devices.is_on_device("assignment", {"the array": array, "the value": value})
    target = array._view
    if not array._layout.is_writeable:
        raise InvalidInputError("assignment: the array is read-only")
    if not isinstance(value, DeviceArray):
        if value is None:
            raise TypeError("assignment: the value must be a number, got None")
        element: Any = np.empty((), array.dtype)
        element[()] = value
        walk.copy(target, Number(element[()], "assign", 1))
        return
    while value.ndim > len(target.shape) and value.shape[0] == 1:
        value = value[0]
    shapes = {"the value": value.shape, "the target": target.shape}
    if validation.broadcast_shape("assignment", shapes) != target.shape:
        raise ShapeError(f"assignment: a value of shape {value.shape} exceeds {target.shape}")
    if value._view != target:
        value = value if may_write_into(target, (value._view,)) else value.copy("K")
        walk.copy(target, value._view)


def device_dtype(function: str, name: str, dtype: Any) -> np.dtype[Any]:
    given: np.dtype[Any] = np.dtype(dtype)
    if not validation.is_numeric_or_complex(given):
        raise TypeError(
            f"{function}: {name} has dtype {given}, but the GPU takes only bools, integers, and "
            "real or complex numbers whose parts have at most 64 bits"
        )
    return np.dtype(f"{given.kind}{given.itemsize}")


def empty(shape: Shape, dtype: np.dtype[Any], order: Sequence[int] | None = None) -> DeviceArray:
    """Return a compact array. `order` has the fastest axis first; by default it is C's."""
    block = Block(math.prod(shape) * dtype.itemsize)
    strides = compact_strides(shape, dtype.itemsize, order)
    return DeviceArray._over(View(block.pointer, shape, strides, dtype), block)


def _copied(array: DeviceArray, order: Sequence[int] | None, dtype: np.dtype[Any]) -> DeviceArray:
    result = empty(array.shape, dtype, order)
    walk.copy(result._view, array._view)
    return result


@planned
def _copied_as(array: DeviceArray, order: str, dtype: np.dtype[Any] | None) -> DeviceArray:
    wanted = array.dtype if dtype is None else device_dtype("astype", "the result", dtype)
    return _copied(array, manipulation.order_of("copy", array, order), wanted)


def compact(
    array: DeviceArray, order: Sequence[int] | None = None, dtype: np.dtype[Any] | None = None
) -> DeviceArray:
    """Return `array`, or a copy, with no gaps, in this order (by default, C's) and dtype."""
    dtype = array.dtype if dtype is None else dtype
    if dtype != array.dtype or not array._view.is_compact(order):
        return _copied(array, order, dtype)
    return array._like(
        array._view._replace(strides=compact_strides(array.shape, dtype.itemsize, order))
    )


def _flat_bytes(array: NDArray[Any], order: Sequence[int]) -> NDArray[np.uint8]:
    return array.transpose(order[::-1]).reshape(-1).view(np.uint8)


def _report_transfer(direction: str, nbytes: int) -> None:
    recording.spoil()
    if (observer := dispatcher.get_observer()) is not None:
        observer.transfer(direction, nbytes)


def upload(host: NDArray[Any]) -> DeviceArray:
    """Copy to the device. The axes keep their order in memory, which fixes the order of sums."""
    dtype = device_dtype("asarray", "x", host.dtype)
    order = memory_order(host.shape, [host.strides])
    slowest_first = np.asarray(host.transpose(order[::-1]), dtype, order="C")
    array = empty(host.shape, dtype, order)
    if host.size:
        pinned.send(array._view.pointer, slowest_first.reshape(-1).view(np.uint8))
    _report_transfer("to_device", array.nbytes)
    return array


def to_device(array: Any) -> DeviceArray:
    """Return an argument of a call on the device. What a host array repeats is sent once."""
    if isinstance(array, DeviceArray):
        return array
    return upload(without_repeats(array))._broadcast_to(array.shape)


def converted(array: Any, dtype: np.dtype[Any]) -> DeviceArray:
    """Return an argument on the device as `dtype`. What it repeats is converted once."""
    on_device = to_device(array)
    if on_device.dtype == dtype:
        return on_device
    return (
        on_device._like(on_device._view.without_repeats()).astype(dtype)._broadcast_to(array.shape)
    )


def write_out(result: DeviceArray, out: Any, on_device: bool) -> Any:
    """Return `out`, filled from `result`; without one, the result where the arguments were."""
    if out is None:
        return result if on_device else result.get()
    if on_device:
        out[...] = result
    else:
        with np.errstate(all="ignore"):
            np.copyto(out, result.get(), casting="unsafe")
    return out
