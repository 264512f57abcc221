"""The memory of the machine's arrays of middling size: aligned for the kernels, and reused.

A time loop frees and allocates the same sizes again and again. malloc hands the top of its heap
back to the system in between, and faulting those pages in again takes as long as the work.
"""

import gc

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy, memmove, memset, strcpy

from trueno_cy._array.arrays cimport PyArray_NewFromDescr, PyArray_Type, new_array, new_descriptor, type_number_of

cdef extern from "numpy/arrayobject.h":
    """
    // Setting the thread's handler, and setting it back, would take longer than a small pass.
    static void tc_give_memory(PyObject *array, PyObject *handler) {
        ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(handler);
        ((PyArrayObject_fields *)array)->flags |= NPY_ARRAY_OWNDATA;
    }
    """
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void* context, size_t size) noexcept
        void* (*calloc)(void* context, size_t count, size_t size) noexcept
        void* (*realloc)(void* context, void* block, size_t size) noexcept
        void (*free)(void* context, void* block, size_t size) noexcept
    ctypedef struct PyDataMem_Handler:
        char name[127]
        PyDataMemAllocator allocator
    PyObject* PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    void tc_give_memory(object array, object handler)
    int PyTraceMalloc_Track(unsigned domain, uintptr_t block, size_t size)

cnp.import_array()

cdef enum:
    SMALLEST = 16 << 10  # bytes
    MOST_SPARE_BYTES = 20 << 20
    LARGEST_UNTRIMMED = 6 << 20
    MOST_SPARES = 32
    LINE = 64
    NUMPY_DOMAIN = 389047  # `numpy.lib.tracemalloc_domain`


# It lies just before a block.
cdef struct Header:
    void* start
    size_t size


cdef PyDataMemAllocator* numpys = &(<PyDataMem_Handler*>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, "mem_handler")).allocator
cdef PyDataMem_Handler handler
cdef object capsule = PyCapsule_New(&handler, "mem_handler", NULL)

# A critical section on `capsule` guards these.
cdef Header* spares[MOST_SPARES]  # the oldest first
cdef int spare_count = 0
cdef size_t total = 0


cdef Header* take_spare(int index) noexcept:
    global spare_count, total
    cdef Header* header = spares[index]
    spare_count, total = spare_count - 1, total - header.size
    memmove(&spares[index], &spares[index + 1], (spare_count - index) * sizeof(Header*))
    return header


cdef void let_go(Header* header) noexcept:
    numpys.free(numpys.ctx, header.start, header.size + LINE + sizeof(Header))


cdef void* allocate(void* context, size_t size) noexcept:
    cdef int index
    with cython.critical_section(capsule):
        for index in range(spare_count - 1, -1, -1):
            if size <= spares[index].size <= size + size // 8:
                return take_spare(index) + 1
    cdef void* start = numpys.malloc(numpys.ctx, size + LINE + sizeof(Header))
    if start == NULL:
        return NULL
    cdef Header* header = <Header*>(<uintptr_t>start + sizeof(Header) + LINE - 1 & ~<uintptr_t>(LINE - 1)) - 1
    header.start, header.size = start, size
    return header + 1


cdef void release(void* context, void* block, size_t size) noexcept:
    global spare_count, total
    cdef Header* header = <Header*>block - 1
    if header.size > MOST_SPARE_BYTES:
        let_go(header)
        return
    with cython.critical_section(capsule):
        while spare_count == MOST_SPARES or total + header.size > MOST_SPARE_BYTES:
            let_go(take_spare(0))
        spares[spare_count] = header
        spare_count, total = spare_count + 1, total + header.size


cdef void* allocate_zeros(void* context, size_t count, size_t size) noexcept:
    cdef void* block = allocate(context, count * size)
    return NULL if block == NULL else memset(block, 0, count * size)


cdef void* reallocate(void* context, void* block, size_t size) noexcept:
    cdef void* other = allocate(context, size)
    if other != NULL and block != NULL:
        memcpy(other, block, min(size, (<Header*>block - 1).size))
        release(context, block, 0)
    return other


def _on_collection(phase, details):
    if details["generation"] == 2:
        with cython.critical_section(capsule):
            while spare_count:
                let_go(take_spare(0))


def spare_bytes():
    return total


handler = (<PyDataMem_Handler*>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, "mem_handler"))[0]
strcpy(handler.name, "trueno_cy")
handler.allocator.malloc, handler.allocator.calloc = allocate, allocate_zeros
handler.allocator.realloc, handler.allocator.free = reallocate, release
# glibc trims its heap beyond twice the largest block that it has unmapped. Our blocks are no longer
# among those, and NumPy's own temporaries would then be faulted in again at each step.
numpys.free(numpys.ctx, numpys.malloc(numpys.ctx, LARGEST_UNTRIMMED), LARGEST_UNTRIMMED)
gc.callbacks.append(_on_collection)


cdef object new_buffer(int dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, size_t size):
    """Like `new_array`, for `size` bytes. A memory handler that the program has set is used instead."""
    if not SMALLEST <= size <= MOST_SPARE_BYTES or PyDataMem_GetHandler() is not <object>PyDataMem_DefaultHandler:
        return new_array(dtype, ndim, shape, strides)
    cdef void* block = allocate(NULL, size)
    if block == NULL:
        raise MemoryError
    try:
        array = PyArray_NewFromDescr(&PyArray_Type, new_descriptor(type_number_of(dtype)), ndim, shape, strides, block,
                                     cnp.NPY_ARRAY_WRITEABLE, NULL)
    except MemoryError:
        release(NULL, block, size)
        raise
    tc_give_memory(array, capsule)
    PyTraceMalloc_Track(NUMPY_DOMAIN, <uintptr_t>block, size)
    return array
