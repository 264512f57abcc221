"""Arrays that stay on an NVIDIA GPU. PyCUDA is imported when the GPU is first needed."""

from trueno_cy._cuda.array import DeviceArray
from trueno_cy._cuda.driver import is_available, synchronize
from trueno_cy._cuda.memory import free_unused_memory
from trueno_cy._ops.copy.transfer import asarray
from trueno_cy._ops.quant.gpu import DeviceQuantizedMatrix
from trueno_cy.gpu import kernels

__all__ = [
    "DeviceArray",
    "DeviceQuantizedMatrix",
    "asarray",
    "free_unused_memory",
    "is_available",
    "kernels",
    "synchronize",
]
