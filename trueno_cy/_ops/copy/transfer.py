"""Brings any array, or quantized matrix, onto the GPU."""

from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from trueno_cy._array import array_types
from trueno_cy._cuda import array as _array
from trueno_cy._cuda import driver, foreign
from trueno_cy._cuda.array import DeviceArray
from trueno_cy._ops.quant import gpu as quant
from trueno_cy._ops.quant.gpu import DeviceQuantizedMatrix
from trueno_cy._ops.quant.matrix import QuantizedMatrix


@overload
def asarray(x: QuantizedMatrix, dtype: None = None) -> DeviceQuantizedMatrix: ...  # type: ignore[overload-overlap]
@overload
def asarray(x: object, dtype: DTypeLike | None = None) -> DeviceArray: ...
def asarray(x: Any, dtype: DTypeLike | None = None) -> DeviceArray | DeviceQuantizedMatrix:
    """Return `x` on the GPU: a copy of what ``numpy.asarray`` takes, or a view of a GPU array.

    Anything with a ``__cuda_array_interface__`` is shared, unless `dtype` converts it. A
    `QuantizedMatrix` stays packed. With no usable GPU, this raises `BackendUnavailableError` and
    names what is missing.

    Parameters
    ----------
    x : array_like, GPU array or QuantizedMatrix
        What to upload or share.
    dtype : dtype, optional
        The dtype of the result; by default, that of `x`.

    Returns
    -------
    DeviceArray or DeviceQuantizedMatrix
        The data on the GPU.

    Examples
    --------
    >>> tc.sqrt(tc.gpu.asarray([4.0, 9.0])).get()  # doctest: +SKIP
    array([2., 3.])
    """
    driver.device()
    if isinstance(x, QuantizedMatrix):
        if dtype is not None:
            raise TypeError("asarray: x is a QuantizedMatrix, which takes no dtype: dequantize it")
        return quant.upload(x)
    if array_types.is_masked(x):
        raise TypeError("asarray: x is a masked array, and a DeviceArray has no mask: fill it")
    if not hasattr(x, "__cuda_array_interface__"):
        return _array.upload(np.asarray(x, dtype))
    array = x if isinstance(x, DeviceArray) else foreign.adopt(x)
    return array if dtype is None else array.astype(dtype, copy=False)
