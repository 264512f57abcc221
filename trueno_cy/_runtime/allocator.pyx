"""A NumPy memory handler that gives a large result the memory of the last one of its size.

Fresh pages must be faulted in and zeroed, which can take as long as the kernel. Only a size that
has come back is kept. The system may take its pages, and the garbage collector lets go of it.
"""

import gc

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.string cimport strcpy

from .sharing cimport exchange

cdef extern from "common/platform.h":
    void tc_offer_pages(void* block, size_t size)

cdef extern from "<time.h>":
    long long time(void* unused)

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void* context, size_t size) noexcept
        void (*free)(void* context, void* block, size_t size) noexcept
    ctypedef struct PyDataMem_Handler:
        char name[127]
        PyDataMemAllocator allocator
    cnp.PyObject* PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object handler)

cnp.import_array()

cdef enum:
    MOST_SPARES = 4
    MOST_SPARE_BYTES = 256 << 20
    IDLE_SECONDS = 2

cdef PyDataMem_Handler* numpys = <PyDataMem_Handler*>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, "mem_handler")
cdef PyDataMem_Handler handler = numpys[0]
cdef object capsule = PyCapsule_New(&handler, "mem_handler", NULL)
cdef bint is_started = False

# A critical section on `capsule` guards all of these.
cdef void* spares[MOST_SPARES]
cdef size_t spare_count = 0, spare_size = 0, last_freed_size = 0
cdef long long last_kept = 0


cdef void let_go() noexcept:
    global spare_count, spare_size
    while spare_count:
        spare_count -= 1
        numpys.allocator.free(numpys.allocator.ctx, spares[spare_count], spare_size)
    spare_size = 0


cdef void* allocate(void* context, size_t size) noexcept:
    global spare_count, spare_size
    with cython.critical_section(capsule):
        if size != spare_size:
            let_go()
            spare_size = size if size == last_freed_size else 0
        if spare_count:
            spare_count -= 1
            return spares[spare_count]
    return numpys.allocator.malloc(context, size)


cdef void release(void* context, void* block, size_t size) noexcept:
    global spare_count, last_freed_size, last_kept
    with cython.critical_section(capsule):
        if size == spare_size and spare_count < MOST_SPARES and (spare_count + 1) * size <= MOST_SPARE_BYTES:
            tc_offer_pages(block, size)
            spares[spare_count] = block
            spare_count, last_kept = spare_count + 1, time(NULL)
            return
        last_freed_size = size
    numpys.allocator.free(context, block, size)


def _on_collection(phase, details):
    cdef bint is_full = details["generation"] == 2
    with cython.critical_section(capsule):
        if spare_count and (is_full or time(NULL) - last_kept >= IDLE_SECONDS):
            let_go()


strcpy(handler.name, "trueno_cy")
handler.allocator.malloc, handler.allocator.free = allocate, release


cdef object begin_caching():
    """Make this thread's next arrays ours, unless the program has a handler of its own."""
    if PyDataMem_GetHandler() is not <object>PyDataMem_DefaultHandler:
        return None
    if not exchange(&is_started, True):
        gc.callbacks.append(_on_collection)
    return PyDataMem_SetHandler(capsule)


cdef int end_caching(object earlier) except -1:
    if earlier is not None:
        PyDataMem_SetHandler(earlier)
    return 0


def new_result(tuple shape, dtype, strides=None):
    """Like `np.empty`; any `strides` must leave no gaps."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    earlier = begin_caching() if size >= CACHED_FROM else None
    try:
        return np.ndarray(shape, dtype, None, 0, strides)
    finally:
        end_caching(earlier)


def spare_bytes():
    return spare_count * spare_size
