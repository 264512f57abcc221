"""What the functions of this family share in taking their arrays."""

from typing import Any

from numpy.typing import NDArray

from trueno_cy._array import devices
from trueno_cy._array.array_types import is_masked
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.interop import in_drop_in
from trueno_cy._dispatch.operands import host_array

DTYPES = ("int32", "uint32", "int64", "uint64", "float32", "float64")


def numbers(a: Any, method: str = "") -> NDArray[Any]:
    """Return `a` as an array for the kernels. NumPy would call `method`, if `a` has it."""
    array = host_array(a, method)
    if devices.runs_on_gpu(array):
        raise Unsupported("sorting and searching")
    if not validation.is_numeric(array.dtype):
        raise NoKernel(f"no kernel for {array.dtype}")
    return array


def keeps_mask(a: Any) -> bool:
    """Whether `a` has a mask to heed. The drop-in leaves masked arrays to NumPy."""
    return is_masked(a) and not in_drop_in.get()
