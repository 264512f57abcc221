"""DLPack's capsules, in its first form and in that of version 1."""

import numpy as np

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New, PyCapsule_SetName
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from .array_base cimport ArrayBase, Layout

cdef extern from "Python.h":
    bint Py_IsInitialized() nogil

cdef enum:
    CUDA = 2
    READ_ONLY = 1
    IS_COPIED = 2

DEVICE = (<int>CUDA, 0)
cdef dict KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
cdef dict CODES = {kind: code for code, kind in KINDS.items()}


cdef struct Tensor:
    void* data
    int32_t device_type, device_id, ndim
    uint8_t code, bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides  # in elements
    uint64_t byte_offset


cdef struct Managed:
    Tensor tensor
    PyObject* owner
    void (*deleter)(Managed*) noexcept nogil


cdef struct Versioned:
    uint32_t major, minor
    PyObject* owner
    void (*deleter)(Versioned*) noexcept nogil
    uint64_t flags
    Tensor tensor


cdef void release(void* memory, PyObject* owner) noexcept nogil:
    """The consumer may call from any thread, and after Python has ended."""
    if Py_IsInitialized():
        with gil:
            Py_XDECREF(owner)
            PyMem_RawFree(memory)


cdef void delete_managed(Managed* managed) noexcept nogil:
    release(managed, managed.owner)


cdef void delete_versioned(Versioned* versioned) noexcept nogil:
    release(versioned, versioned.owner)


cdef void delete_unless_used(object capsule) noexcept:
    if PyCapsule_IsValid(capsule, "dltensor"):
        delete_managed(<Managed*>PyCapsule_GetPointer(capsule, "dltensor"))
    elif PyCapsule_IsValid(capsule, "dltensor_versioned"):
        delete_versioned(<Versioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned"))


def export(ArrayBase array not None, bint is_versioned, bint is_copy):
    """Only an axis of one element may have a negative stride."""
    cdef Layout layout = array._layout
    cdef Py_ssize_t axis, itemsize = layout.dtype.itemsize
    cdef uint8_t code = CODES[(<object>layout.dtype).kind]
    cdef char* memory = <char*>PyMem_RawCalloc(1, sizeof(Versioned) + 2 * layout.ndim * sizeof(int64_t))
    if memory == NULL:
        raise MemoryError
    cdef int64_t* shape = <int64_t*>(memory + sizeof(Versioned))
    for axis in range(layout.ndim):
        shape[axis], shape[layout.ndim + axis] = layout.lengths[axis], abs(layout.steps[axis]) // itemsize
    cdef void* data = NULL if layout.is_empty else <void*>array.address
    cdef Tensor tensor = Tensor(data, CUDA, 0, layout.ndim, code, 8 * itemsize, 1, shape, shape + layout.ndim, 0)
    Py_INCREF(array)
    if not is_versioned:
        (<Managed*>memory)[0] = Managed(tensor, <PyObject*>array, delete_managed)
        return PyCapsule_New(memory, "dltensor", delete_unless_used)
    cdef uint64_t flags = READ_ONLY * (not layout.is_writeable) | IS_COPIED * is_copy
    (<Versioned*>memory)[0] = Versioned(1, 0, <PyObject*>array, delete_versioned, flags, tensor)
    return PyCapsule_New(memory, "dltensor_versioned", delete_unless_used)


cdef class Borrowed:
    """Another library's tensor, which goes back to it when nothing refers to this."""

    cdef Managed* managed
    cdef Versioned* versioned
    cdef readonly dict __cuda_array_interface__

    def __cinit__(self, capsule):
        cdef Tensor* tensor
        if PyCapsule_IsValid(capsule, "dltensor"):
            self.managed = <Managed*>PyCapsule_GetPointer(capsule, "dltensor")
            PyCapsule_SetName(capsule, "used_dltensor")
            tensor = &self.managed.tensor
        elif PyCapsule_IsValid(capsule, "dltensor_versioned"):
            self.versioned = <Versioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
            PyCapsule_SetName(capsule, "used_dltensor_versioned")
            if self.versioned.major != 1:
                raise BufferError(f"from_dlpack: x has version {self.versioned.major} of DLPack, but 1 is needed")
            tensor = &self.versioned.tensor
        else:
            raise BufferError("from_dlpack: x gave no DLPack capsule, or one that has been used")
        if tensor.code not in KINDS or tensor.lanes != 1 or tensor.bits % 8:
            raise TypeError(f"from_dlpack: x has a dtype that NumPy lacks (DLPack's code {tensor.code}, of {tensor.bits} bits)")
        cdef int axis, itemsize = tensor.bits // 8
        self.__cuda_array_interface__ = {
            "typestr": np.dtype(f"{KINDS[tensor.code]}{itemsize}").str,
            "shape": [tensor.shape[axis] for axis in range(tensor.ndim)],
            "strides": None if tensor.strides == NULL else [tensor.strides[axis] * itemsize for axis in range(tensor.ndim)],
            "data": (<size_t>tensor.data + tensor.byte_offset, self.versioned != NULL and self.versioned.flags & READ_ONLY != 0),
            "stream": None,  # the producer has ordered its work before ours
        }

    def __dealloc__(self):
        if self.managed != NULL and self.managed.deleter != NULL:
            self.managed.deleter(self.managed)
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)
