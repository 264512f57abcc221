"""Rotary position embedding on the CPU: a table of sines for each position, shared by its heads."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t, uint64_t

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream, copy_elements, open_in_c_order
from trueno_cy._array.patches cimport round_up
from trueno_cy._array.layout cimport may_write
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport (
    bind, from_exact_ndarray, has_shape, is_absent, read_number, takes_result,
)
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64, TC_int32, TC_int64, TC_uint32, Target, current_target
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from "rope/rope.h" nogil:
    enum:
        TC_MAX_VECTOR_BYTES, TC_ROPE_TABLES

    ctypedef struct tc_turns:
        char* tables
        ptrdiff_t table_bytes, heads, pairs
        bint halves

    struct tc_rope:
        void (*tabulate)(const tc_turns* turns, const uint64_t* steps, const uint32_t* positions, ptrdiff_t rows) noexcept nogil
        void (*rotate)(const tc_turns* turns, char* out, const char* x, ptrdiff_t first, ptrdiff_t count) noexcept nogil

    const tc_rope* tc_rope_for(int target, int dtype)

cnp.import_array()

cdef enum:
    TABULATED_PAIRS = 256  # at once, unless a head has more

cdef double BYTE_NS = 0.03, SINE_NS = 0.6
cdef tuple PARAMETERS = ("x", "positions", "theta", "layout", "precise", "out")


cdef struct Job:
    const tc_rope* kernels
    Stream x
    char* out
    const uint64_t* steps
    const uint32_t* positions
    tc_turns turns  # with one position, all heads are one row
    Py_ssize_t count, per_task  # heads, counted through all rows
    Py_ssize_t size, rows_at_once
    Scratch scratch


cdef class RopeOperation(Operation):
    """The fast path: exact ndarrays, Python numbers, and an `out` that can take the result as it is."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[6]
        if not bind(given, PARAMETERS, 5, arguments, positional, keywords):
            return None
        cdef Array x, out
        cdef double theta = 10000
        if not (from_exact_ndarray(&x, given[0]) and x.dtype in (TC_float32, TC_float64) and x.ndim >= 2
                and cnp.PyArray_SIZE(<cnp.ndarray>given[0]) and x.shape[x.ndim - 1] % 2 == 0 and given[1] != NULL
                and read_number(&theta, given[2]) and 0 < theta < INFINITY and (given[4] == NULL or type(<object>given[4]) is bool)):
            return None
        pairing = "interleaved" if given[3] == NULL else <object>given[3]
        if type(pairing) is not str or pairing not in ("interleaved", "half"):
            return None
        if not (is_absent(given[5]) or takes_result(&out, given[5], x.dtype, x.ndim, x.shape)
                and cnp.PyArray_ISCARRAY(<cnp.ndarray>given[5]) and may_write(&out, &x, 1, 1)):
            return None

        cdef uint32_t position = 0
        cdef const uint32_t* positions = &position
        cdef Py_ssize_t count = 1
        where = <object>given[1]
        if type(where) is int:
            if not 0 <= where <= UINT32_MAX:
                return None
            position = where
        else:
            where = positions_of_rows(given[1], &x)
            if where is None:
                return None
            positions, count = <uint32_t*>cnp.PyArray_DATA(where), cnp.PyArray_SIZE(where)
        cdef cnp.ndarray steps = self._steps_of(x.shape[x.ndim - 1], theta)
        result = new_array(x.dtype, x.ndim, x.shape, NULL) if is_absent(given[5]) else <object>given[5]
        run(<cnp.ndarray>given[0], result, positions, count, <uint64_t*>cnp.PyArray_DATA(steps),
            cnp.PyArray_SIZE(steps), pairing == "half")
        return result


cdef object positions_of_rows(PyObject* given, const Array* x):
    """Return int32 or int64 positions as uint32, if they are in range and there is one, or one a row."""
    cdef Array array
    cdef Py_ssize_t i, count
    cdef int64_t position
    if not (from_exact_ndarray(&array, given) and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>given)
            and array.dtype in (TC_int32, TC_uint32, TC_int64)):
        return None
    count = cnp.PyArray_SIZE(<cnp.ndarray>given)
    if count != 1 and not has_shape(&array, x.ndim - 2, x.shape):
        return None
    cdef cnp.ndarray positions = new_array(TC_uint32, 1, &count, NULL)
    for i in range(count):
        position = (<int64_t*>array.data)[i] if array.dtype == TC_int64 else (<int32_t*>array.data)[i]
        if not 0 <= position <= UINT32_MAX:
            return None
        (<uint32_t*>cnp.PyArray_DATA(positions))[i] = <uint32_t>position
    return positions


def rotate(cnp.ndarray x not None, cnp.ndarray out not None, const uint32_t[::1] positions,
           const uint64_t[::1] steps, bint halves):
    """Fill the compact `out`, which is `x` or apart from it. There is one position, or one a row."""
    run(x, out, &positions[0], positions.shape[0], &steps[0], steps.shape[0], halves)


cdef object run(cnp.ndarray x, cnp.ndarray out, const uint32_t* positions, Py_ssize_t count, const uint64_t* steps,
                Py_ssize_t pairs, bint halves):
    cdef Target target = current_target()
    cdef Array source, result
    cdef Job job
    if not (from_ndarray(&source, x) and from_ndarray(&result, out) and result.dtype in (TC_float32, TC_float64)
            and cnp.PyArray_ISCARRAY(out) and cnp.PyArray_SAMESHAPE(x, out) and source.ndim >= 2
            and source.shape[source.ndim - 1] == 2 * pairs):
        raise ValueError("x, out and steps do not fit together")
    cdef Py_ssize_t elements = cnp.PyArray_SIZE(out)
    if elements == 0:
        return
    job.count, job.size = elements // (2 * pairs), size_of(result.dtype)
    cdef Py_ssize_t heads = job.count if count == 1 else source.shape[source.ndim - 2]
    if count * heads != job.count:
        raise ValueError("there must be one position, or one for each row")

    open_in_c_order(&job.x, &source, result.dtype, target.kernels.copiers)
    job.kernels = tc_rope_for(target.index, result.dtype)
    job.out, job.steps, job.positions = result.data, steps, positions
    job.rows_at_once = min(max(TABULATED_PAIRS // pairs, 1), count)
    job.turns = tc_turns(NULL, round_up(job.rows_at_once * pairs * job.size, TC_MAX_VECTOR_BYTES), heads, pairs, halves)

    cdef double cost_ns = target.slowness * (BYTE_NS * elements * job.size + SINE_NS * pairs * count)
    cdef int workers = workers_for(job.count, cost_ns)
    job.per_task = items_per_task(job.count, cost_ns, workers)
    _owner = reserve(&job.scratch, TC_ROPE_TABLES * job.turns.table_bytes, workers)
    run_tasks(rotate_heads, &job, ceil_div(job.count, job.per_task), cost_ns, workers)


cdef void rotate_heads(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef tc_turns turns = job.turns
    turns.tables = share_of(&job.scratch, worker)
    cdef Py_ssize_t head = task * job.per_task, end = min(head + job.per_task, job.count), length = 2 * turns.pairs
    cdef Py_ssize_t row = head // turns.heads, end_row = ceil_div(end, turns.heads), rows = 0, count
    cdef const char* x
    cdef char* out
    cdef Cursor cursor
    blocks.start(&cursor, &job.x)
    blocks.seek(&cursor, job.x.data, head * length)
    while head < end:
        if rows == 0 or head == (row + rows) * turns.heads:
            row += rows
            rows = min(job.rows_at_once, end_row - row)
            job.kernels.tabulate(&turns, job.steps, job.positions + row, rows)
        count, out = min(end, (row + rows) * turns.heads) - head, job.out + head * length * job.size
        if blocks.is_direct(&cursor, length):
            count, x = min(count, blocks.left_in_row(&cursor) // length), blocks.place(&cursor)
        else:
            # The result is the buffer, and is turned in place while it is in the cache.
            count, x = min(count, ceil_div(BLOCK, length)), out
            copy_elements(&job.x, head * length, count * length, out, job.size)
        job.kernels.rotate(&turns, out, x, head - row * turns.heads, count)
        head += count
        if job.x.direct:
            blocks.skip(&cursor, count * length)
