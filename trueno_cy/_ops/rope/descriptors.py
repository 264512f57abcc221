"""A descriptor for each RoPE kernel, to launch it or read its PTX. `nn.rope` picks among them."""

import operator
from typing import Any, ClassVar, Literal

import numpy as np

from trueno_cy._array import devices
from trueno_cy._cuda import compiler
from trueno_cy._cuda.array import DeviceArray, compact, write_out
from trueno_cy._dispatch import validation
from trueno_cy._ops.rope import angles, gpu
from trueno_cy.errors import DeviceArgumentError, InvalidInputError, ShapeError

_FLOAT32 = np.dtype(np.float32)


class _Descriptor:
    name: ClassVar[str]
    layout: str = "interleaved"

    def __init__(self, num_heads: int, head_dim: int, theta: float = 10000.0) -> None:
        self.num_heads = self._count("num_heads", num_heads)
        self.head_dim = self._count("head_dim", head_dim)
        angles.check_head_dim(self.name, self.head_dim)
        self.theta = angles.checked_theta(self.name, theta)

    def _count(self, name: str, value: Any) -> int:
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(f"{self.name}: {name} must be an integer, got {type(value).__name__}")
        if value < 1:
            raise InvalidInputError(f"{self.name}: {name} must be at least 1, got {value}")
        return operator.index(value)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"

    def emit_ptx(self, arch: str = "sm_75") -> str:
        """Return the PTX of this kernel alone, for float32. It needs nvcc, but no GPU or PyCUDA.

        Parameters
        ----------
        arch : str, optional
            The GPU architecture, as nvcc names it.
        """
        ptx = compiler.ptx_of(gpu.kernel_of(self.name, _FLOAT32).source, arch)
        names = compiler.parameter_names("rope.cu", self.name)
        # From the last, since nvcc's name for parameter 1 begins that for 10.
        for index in reversed(range(len(names))):
            ptx = ptx.replace(f"{self.name}_param_{index}", names[index])
        return ptx

    def _shape_of(self, x: DeviceArray) -> tuple[int, ...]:
        """Return the shape of `x` as (..., heads, head_dim); the heads may lie side by side."""
        head = (self.num_heads, self.head_dim)
        if x.shape[-2:] == head:
            return x.shape
        if x.shape[-1:] == (self.num_heads * self.head_dim,):
            return (*x.shape[:-1], *head)
        raise ShapeError(
            f"{self.name}: x must have shape (..., {head[0]}, {head[1]}), got {x.shape}"
        )

    def _checked_position(self, position: Any, rows: tuple[int, ...]) -> Any:
        passed = gpu.VARIANTS[self.name].position
        if passed == "by value" and isinstance(position, DeviceArray):
            raise DeviceArgumentError(
                f"{self.name}: position goes by value, but is on the device: use an indirect kernel"
            )
        checked = angles.checked_positions(self.name, "position", position, rows)
        if passed in ("by value", "one") and np.size(checked) != 1:
            raise ShapeError(
                f"{self.name}: position must be one integer, got shape {checked.shape}"
            )
        return checked

    def __call__(
        self, x: DeviceArray, position: Any, out: DeviceArray | None = None
    ) -> DeviceArray:
        """Launch the kernel, and return the result.

        Parameters
        ----------
        x : DeviceArray
            Of shape ``(..., num_heads, head_dim)``.
        position : int, array_like or DeviceArray
            A kernel that reads it from the device uploads a host one.
        out : DeviceArray, optional
            Where to write the result. It may be `x`.
        """
        if not isinstance(x, DeviceArray):
            raise DeviceArgumentError(
                f"{self.name}: x must be on the device, got {type(x).__name__}"
            )
        devices.is_on_device(self.name, {"x": x, "out": out})
        if x.dtype.name not in (dtypes := gpu.VARIANTS[self.name].dtypes):
            raise TypeError(f"{self.name}: x must be {' or '.join(dtypes)}, got {x.dtype}")
        shape = self._shape_of(x)
        if out is not None:
            validation.check_out(self.name, out, x.shape)
            validation.check_cast_to_out(self.name, x.dtype, out.dtype, "same_kind")
        position = self._checked_position(position, shape[:-2])
        into = out.reshape(shape) if out is not None and out.flags.c_contiguous else None
        heads = compact(x).reshape(shape)
        result = gpu.launch(self.name, heads, position, self.theta, self.layout == "half", into)
        cast_to_out: DeviceArray = write_out(result.reshape(x.shape), out, True)
        return cast_to_out

    kernel = __call__


class RopeKernel(_Descriptor):
    """Interleaved pairs, the position by value, and the GPU's own sine and cosine.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.RopeKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, 1).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name = "rope"


class RopeIndirectKernel(_Descriptor):
    """Like `RopeKernel`, with one position that is read from device memory.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.RopeIndirectKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, tc.gpu.asarray(np.uint32([1]))).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name = "rope_indirect"


class RopeNeoxKernel(_Descriptor):
    """Like `RopeKernel`, pairing element ``i`` with ``i + head_dim / 2``.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.RopeNeoxKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, 1).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name, layout = "rope_neox", "half"


class RopeNeoxIndirectKernel(_Descriptor):
    """Like `RopeNeoxKernel`, with one position that is read from device memory.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.RopeNeoxIndirectKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, tc.gpu.asarray(np.uint32([1]))).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name, layout = "rope_neox_indirect", "half"


class BatchedRopeKernel(_Descriptor):
    """Like `RopeKernel`, for `batch_size` rows, each with its position in device memory.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    batch_size : int
        The number of rows.
    theta : float, optional
        The base of the frequencies.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.BatchedRopeKernel(1, 2, batch_size=1)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, tc.gpu.asarray(np.uint32([1]))).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name = "batched_rope"

    def __init__(
        self, num_heads: int, head_dim: int, batch_size: int, theta: float = 10000.0
    ) -> None:
        super().__init__(num_heads, head_dim, theta)
        self.batch_size = self._count("batch_size", batch_size)

    def _shape_of(self, x: DeviceArray) -> tuple[int, ...]:
        shape = super()._shape_of(x)
        if shape[:-2] != (self.batch_size,):
            raise ShapeError(
                f"{self.name}: x must have {self.batch_size} rows, got shape {x.shape}"
            )
        return shape


class _PreciseDescriptor(_Descriptor):
    def __init__(
        self,
        num_heads: int,
        head_dim: int,
        theta: float = 10000.0,
        layout: Literal["interleaved", "half"] = "interleaved",
    ) -> None:
        super().__init__(num_heads, head_dim, theta)
        angles.pairs_halves(self.name, layout)
        self.layout = layout


class PreciseRopeKernel(_PreciseDescriptor):
    """The CPU's bits, in either `layout`, with the position by value.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.
    layout : {"interleaved", "half"}, optional
        Which elements form a pair, as in `nn.rope`.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.PreciseRopeKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, 1).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name = "rope_precise"


class PreciseRopeIndirectKernel(_PreciseDescriptor):
    """Like `PreciseRopeKernel`, with one position, or one a row, read from device memory.

    Parameters
    ----------
    num_heads, head_dim : int
        The number of heads, and the length of each.
    theta : float, optional
        The base of the frequencies.
    layout : {"interleaved", "half"}, optional
        Which elements form a pair, as in `nn.rope`.

    Examples
    --------
    >>> kernel = tc.gpu.kernels.PreciseRopeIndirectKernel(1, 2)
    >>> x = tc.gpu.asarray(np.float32([[[1, 0]]]))  # doctest: +SKIP
    >>> kernel(x, tc.gpu.asarray(np.uint32([1]))).get().round(3)  # doctest: +SKIP
    array([[[0.54 , 0.841]]], dtype=float32)
    """

    name = "rope_precise_indirect"
