"""Arrays that stay on an NVIDIA GPU. PyCUDA is imported when the GPU is first needed."""

from trueno_cy import quant as _quant  # first, to publish the base of DeviceQuantizedMatrix
from trueno_cy._cuda.array import DeviceArray
from trueno_cy._cuda.array import upload as _upload
from trueno_cy._cuda.driver import is_available, synchronize
from trueno_cy._cuda.memory import free_unused_memory
from trueno_cy._ops.copy.transfer import asarray
from trueno_cy._ops.quant.gpu import DeviceQuantizedMatrix
from trueno_cy._ops.quant.gpu import upload as _upload_matrix
from trueno_cy._public import publish as _publish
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

_publish(globals(), "_upload", "_upload_matrix")
