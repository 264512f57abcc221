"""Arrays that stay on an NVIDIA GPU. PyCUDA is imported when the GPU is first needed."""

from trueno_cy import quant as _quant  # first, to publish the base of DeviceQuantizedMatrix
from trueno_cy._cuda.array import DeviceArray
from trueno_cy._cuda.array import upload as _upload
from trueno_cy._cuda.creation import arange, empty, free_unused_memory, full, zeros
from trueno_cy._cuda.driver import is_available, synchronize
from trueno_cy._cuda.foreign import from_dlpack
from trueno_cy._ops.copy.transfer import asarray
from trueno_cy._ops.quant.gpu import DeviceQuantizedMatrix
from trueno_cy._ops.quant.gpu import upload as _upload_matrix
from trueno_cy._public import publish as _publish
from trueno_cy.gpu import kernels

__all__ = [
    "DeviceArray",
    "DeviceQuantizedMatrix",
    "arange",
    "asarray",
    "empty",
    "free_unused_memory",
    "from_dlpack",
    "full",
    "is_available",
    "kernels",
    "synchronize",
    "zeros",
]

_publish(globals(), "_upload", "_upload_matrix")
