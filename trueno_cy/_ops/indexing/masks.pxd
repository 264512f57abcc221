cimport cython
cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array, from_any_ndarray
from trueno_cy._runtime.kernels cimport Target
from trueno_cy._runtime.threads cimport Task, run_tasks, workers_for

from .kernels cimport tc_indexing


# The truth of an array's elements in C order, as bits. Later changes to the array do not reach it.
@cython.no_gc
@cython.final
cdef class Mask:
    cdef const tc_indexing* kernels
    cdef Py_ssize_t size, count  # of its elements, and of the true ones
    cdef uint64_t* words
    cdef Py_ssize_t* starts  # how many true elements precede each group of words

    # These two take `count` true elements, from the one that has `first` before it.
    cdef void positions(self, ptrdiff_t* to, Py_ssize_t first, Py_ssize_t count, Py_ssize_t step) noexcept nogil
    cdef void compress(self, char* to, Py_ssize_t first, Py_ssize_t count, const char* elements, int size) noexcept nogil


# Axes, the fastest first, with those merged that step as one.
cdef struct Walk:
    int ndim
    ptrdiff_t shape[NPY_MAXDIMS]
    ptrdiff_t strides[NPY_MAXDIMS]


cdef const tc_indexing* kernels_of(Target target) noexcept
cdef Mask pack(const Array* array)
cdef Py_ssize_t count_true(const Array* array) except -1
cdef object indices_of(Mask mask, int ndim, const Py_ssize_t* shape)


cdef inline void add_slower_axis(Walk* walk, Py_ssize_t length, Py_ssize_t stride) noexcept:
    if walk.ndim and stride == walk.strides[walk.ndim - 1] * walk.shape[walk.ndim - 1]:
        walk.shape[walk.ndim - 1] *= length
    elif length != 1:
        walk.shape[walk.ndim], walk.strides[walk.ndim] = length, stride
        walk.ndim += 1


cdef inline bint describe_mask(Array* array, cnp.ndarray source) noexcept:
    """Describe an array for `pack` or `count_true`, and say whether they can read it."""
    return from_any_ndarray(array, source) and cnp.PyArray_SIZE(source) < 1LL << 50


cdef inline int run(Task task, void* job, Py_ssize_t tasks, double cost_ns) except -1:
    return run_tasks(task, job, tasks, cost_ns, workers_for(tasks, cost_ns))
