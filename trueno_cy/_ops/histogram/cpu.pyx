"""Finds the slot of each point in a grid, a block at a time, and has `bincount`'s driver count the slots."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT32_MAX, int64_t, uint64_t

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport Array, from_ndarray, size_of
from trueno_cy._array.blocks cimport Cursor, Stream
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scratch cimport Scratch, reserve
from trueno_cy._array.seeking cimport read_at
from trueno_cy._ops.bincount.cpu cimport tally
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64, Target, current_target
from trueno_cy._runtime.threads cimport tc_enter_default_mode, tc_restore_mode

cdef extern from "histogram/histogram.h" nogil:
    ctypedef struct tc_binning:
        int steps

    size_t tc_binning_bytes(ptrdiff_t bins, ptrdiff_t cells)

    struct tc_histogram:
        void (*prepare)(tc_binning* binning, char* room, const double* edges, ptrdiff_t bins, ptrdiff_t cells) noexcept nogil
        void (*assign)(int64_t* slots, bint is_first, const char* values, ptrdiff_t count, const tc_binning* binning) noexcept nogil

    const tc_histogram* tc_histogram_for(int target, int dtype)

cnp.import_array()

cdef enum:
    MOST_CELLS = 1 << 16


cdef struct Axis:
    const tc_histogram* kernels
    Stream values
    tc_binning binning


cdef struct Grid:
    Py_ssize_t ndim
    Axis* axes


cdef const char* read_slots(const void* source, Cursor* cursor, char* room, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const Grid* grid = <Grid*>source
    cdef Axis* axis
    cdef Py_ssize_t i
    for i in range(grid.ndim):
        axis = &grid.axes[i]
        axis.kernels.assign(<int64_t*>room, i == 0, read_at(cursor, &axis.values, first, count), count, &axis.binning)
    return room


cdef bint can_compare(const double[::1] edges, bint has_wide_integers) noexcept:
    """Whether the edges are in order, and float64 tells each value from them as NumPy's comparison does."""
    cdef Py_ssize_t i
    for i in range(edges.shape[0]):
        if i and not edges[i - 1] <= edges[i] or has_wide_integers and 2.0**53 <= fabs(edges[i]) < INFINITY:
            return False
    return edges.shape[0] > 1


cdef inline bint is_wide_integer(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISINTEGER(array) and cnp.PyArray_ITEMSIZE(array) == 8


cdef inline void open_values(Stream* stream, const Array* array, const Space* space, int dtype, Target target) noexcept:
    blocks.open_stream(stream, array, space, space.order, space.ndim, target.kernels.copiers.convert[array.dtype][dtype],
                       target.kernels.copiers)


cdef bint describe(Array* array, cnp.ndarray source, cnp.ndarray like) noexcept:
    return source is not None and from_ndarray(array, source) and cnp.PyArray_SAMESHAPE(source, like)


def count(list columns not None, list edges not None, cnp.ndarray weights):
    """Return the flattened grid, which has a slot before and after the bins of each axis.

    The columns hold the points' coordinates, and have the shape of the weights. Returns None for edges that only NumPy can take.
    """
    cdef Target target = current_target()
    cdef Array array
    cdef Space space
    cdef Stream terms
    cdef Scratch scratch
    cdef const double[::1] reals
    cdef Py_ssize_t i, bins, cells, length = 1
    cdef double read_ns = 0
    cdef uint64_t mode
    cdef int dtype
    cdef Axis* axis
    if not columns or len(edges) != len(columns) or not describe(&array, columns[0], columns[0]):
        return None
    layout.broadcast(&space, &array, 1)
    if weights is not None:
        if not describe(&array, weights, columns[0]):
            return None
        open_values(&terms, &array, &space, TC_float64, target)
    owners = [reserve(&scratch, len(columns) * sizeof(Axis), 1)]
    cdef Grid grid = Grid(len(columns), <Axis*>scratch.data)
    for i in range(grid.ndim):
        reals = cnp.PyArray_FROM_OTF(edges[i], cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
        bins, axis = reals.shape[0] - 1, &grid.axes[i]
        if not describe(&array, columns[i], columns[0]) or (bins + 2.0) * length > INT32_MAX // 4:
            return None
        if not can_compare(reals, is_wide_integer(columns[i]) or is_wide_integer(edges[i])):
            return None
        dtype = TC_float32 if array.dtype == TC_float32 or size_of(array.dtype) < 4 else TC_float64
        open_values(&axis.values, &array, &space, dtype, target)
        cells = max(min(8 * bins, space.size // 8, <Py_ssize_t>MOST_CELLS), 1)
        owners.append(reserve(&scratch, tc_binning_bytes(bins, cells), 1))
        axis.kernels = tc_histogram_for(target.index, dtype)
        mode = tc_enter_default_mode()
        axis.kernels.prepare(&axis.binning, scratch.data, &reals[0], bins, cells)
        tc_restore_mode(mode)
        length, read_ns = length * (bins + 2), read_ns + 0.3 + 0.4 * axis.binning.steps
    return tally(read_slots, &grid, NULL if weights is None else &terms, space.size, length, read_ns)
