"""`rms_norm` and `layer_norm` on the CPU."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cython cimport floating
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream, copy_elements, open_in_c_order
from trueno_cy._array.scratch cimport Scratch, reserve
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, is_absent, read_number, takes_result
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64, Target, current_target
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from "layer_norm/layer_norm.h" nogil:
    enum:
        TC_NORM_SECTION_BYTES

    ctypedef struct tc_norm_rule:
        ptrdiff_t width
        const char* weight
        const char* bias
        double eps
        bint centres, fetches

    ctypedef struct tc_norm_plan:
        double scale, centre, offset, inverse
        int attempt

    ctypedef struct tc_norm_moments:
        pass

    struct tc_layer_norm:
        void (*rows)(const tc_norm_rule* rule, char* out, const char* x, ptrdiff_t x_stride,
                     ptrdiff_t rows) noexcept nogil
        void (*measure)(const tc_norm_rule* rule, const tc_norm_plan* plan, tc_norm_moments* sections, const char* x,
                        ptrdiff_t count) noexcept nogil
        bint (*settle)(const tc_norm_rule* rule, tc_norm_plan* plan, const tc_norm_moments* sections) noexcept nogil
        void (*write)(const tc_norm_rule* rule, const tc_norm_plan* plan, char* out, const char* x, ptrdiff_t first,
                      ptrdiff_t count) noexcept nogil

    const tc_layer_norm* tc_layer_norm_for(int target, int dtype)

cnp.import_array()

cdef enum:
    LONG_ROW = 1 << 17  # elements; from here on, threads share each row
    PART = 1 << 14
    FETCHED_FROM = 8 << 20  # bytes; prefetching costs a smaller array up to a tenth

cdef double BYTE_NS = 0.025, ROW_NS = 10
cdef tuple RMS_PARAMETERS = ("x", "weight", "eps", "out"), LAYER_PARAMETERS = ("x", "weight", "bias", "eps", "out")


cdef class NormOperation(Operation):
    """The fast path: exact ndarrays of one dtype, with weights and an `out` that are compact."""

    cdef public bint _centres

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        cdef Array x, out
        cdef Array[2] vectors
        cdef const char* terms[2]
        cdef double eps = 1e-5
        cdef int i, count = 1 + self._centres
        if not (bind(given, LAYER_PARAMETERS if self._centres else RMS_PARAMETERS, count + 2, arguments, positional, keywords)
                and from_exact_ndarray(&x, given[0]) and x.dtype in (TC_float32, TC_float64) and x.ndim
                and read_number(&eps, given[count + 1]) and 0 <= eps < INFINITY):
            return None
        cdef bint allocates = is_absent(given[count + 2])
        terms[0] = terms[1] = NULL
        if not (allocates or takes_result(&out, given[count + 2], x.dtype, x.ndim, x.shape)
                and cnp.PyArray_ISCARRAY(<cnp.ndarray>given[count + 2]) and layout.may_write(&out, &x, 1, 1)):
            return None
        for i in range(count):
            if is_absent(given[1 + i]):
                continue
            if not (from_exact_ndarray(&vectors[i], given[1 + i]) and fits(&vectors[i], &x, x.dtype)
                    and (allocates or layout.may_write(&out, &vectors[i], 1, 0))):
                return None
            terms[i] = vectors[i].data
        cdef cnp.ndarray result = new_array(x.dtype, x.ndim, x.shape, NULL) if allocates else <object>given[count + 2]
        run(&x, cnp.PyArray_BYTES(result), cnp.PyArray_SIZE(result), x.dtype,
            tc_norm_rule(x.shape[x.ndim - 1], terms[0], terms[1], eps, self._centres, False))
        return result


cdef bint fits(const Array* vector, const Array* x, int dtype) noexcept:
    return (vector.ndim == 1 and vector.shape[0] == x.shape[x.ndim - 1] and vector.dtype == dtype and not vector.swapped
            and (vector.strides[0] == size_of(dtype) or vector.shape[0] < 2))


def normalise(floating[::1] out not None, cnp.ndarray x not None, const floating[::1] weight, const floating[::1] bias,
              double eps, bint centres):
    """Fill `out` in C order. It is `x` or apart from it, and is apart from the others, which may be None."""
    cdef Array source
    if not (from_ndarray(&source, x) and source.ndim and out.shape[0] == cnp.PyArray_SIZE(x)):
        raise ValueError("x and out do not fit together")
    cdef tc_norm_rule rule = tc_norm_rule(source.shape[source.ndim - 1], NULL, NULL, eps, centres, False)
    if weight is not None and weight.shape[0] != rule.width or bias is not None and bias.shape[0] != rule.width:
        raise ValueError("weight and bias must be as long as a row of x")
    if out.shape[0]:
        if weight is not None:
            rule.weight = <const char*>&weight[0]
        if bias is not None:
            rule.bias = <const char*>&bias[0]
        run(&source, <char*>&out[0], out.shape[0], TC_float32 if floating is float else TC_float64, rule)


cdef struct Job:
    const tc_layer_norm* kernels
    tc_norm_rule rule
    Stream x
    char* out
    Py_ssize_t rows, per_task, size
    # For the long row that is being shared:
    Py_ssize_t row
    const char* elements  # in `x`, or its copy in `out`
    bint is_gathered
    tc_norm_plan plan
    tc_norm_moments* sections


cdef int run(const Array* x, char* out, Py_ssize_t count, int dtype, tc_norm_rule rule) except -1:
    if count == 0:
        return 0
    cdef Target target = current_target()
    cdef Job job
    job.kernels, job.rule = tc_layer_norm_for(target.index, dtype), rule
    job.out, job.rows, job.size = out, count // rule.width, size_of(dtype)
    job.rule.fetches = count * job.size >= FETCHED_FROM
    open_in_c_order(&job.x, x, dtype, target.kernels.copiers)
    cdef double cost_ns = target.slowness * (BYTE_NS * count * job.size + ROW_NS * job.rows)
    if rule.width >= LONG_ROW:
        return share_rows(&job, cost_ns / job.rows)
    cdef int workers = workers_for(job.rows, cost_ns)
    job.per_task = items_per_task(job.rows, cost_ns, workers)
    return run_tasks(normalise_rows, &job, ceil_div(job.rows, job.per_task), cost_ns, workers)


cdef void normalise_rows(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t width = job.rule.width, row_bytes = width * job.size
    cdef Py_ssize_t row = task * job.per_task, end = min(row + job.per_task, job.rows), count, stride
    cdef const char* x
    cdef char* out
    cdef Cursor cursor
    while row < end:
        out, stride = job.out + row * row_bytes, row_bytes
        blocks.start(&cursor, &job.x)
        blocks.seek(&cursor, job.x.data, row * width)
        if not blocks.is_direct(&cursor, width):
            # The result is the buffer, and is normalised in place while it is in the cache.
            count, x = min(end - row, ceil_div(4 * BLOCK, width)), out
            copy_elements(&job.x, row * width, count * width, out, job.size)
        elif job.x.shape[0] == width and job.x.ndim > 1:
            count, x, stride = min(end - row, job.x.shape[1] - cursor.index[1]), blocks.place(&cursor), job.x.strides[1]
        else:
            count, x = min(end - row, blocks.left_in_row(&cursor) // width), blocks.place(&cursor)
        job.kernels.rows(&job.rule, out, x, stride, count)
        row += count


cdef int share_rows(Job* job, double cost_ns) except -1:
    cdef Py_ssize_t width = job.rule.width, parts = ceil_div(width, PART), row
    cdef int workers = workers_for(parts, cost_ns)
    cdef Scratch scratch
    cdef Cursor cursor
    _owner = reserve(&scratch, ceil_div(width * job.size, TC_NORM_SECTION_BYTES) * sizeof(tc_norm_moments), 1)
    job.sections = <tc_norm_moments*>scratch.data
    blocks.start(&cursor, &job.x)
    for row in range(job.rows):
        PyErr_CheckSignals()
        blocks.seek(&cursor, job.x.data, row * width)
        job.row, job.plan, job.is_gathered = row, tc_norm_plan(1, 0, 0, 0, 0), not blocks.is_direct(&cursor, width)
        job.elements = job.out + row * width * job.size if job.is_gathered else blocks.place(&cursor)
        run_tasks(measure_part, job, parts, cost_ns / 2, workers)
        while not job.kernels.settle(&job.rule, &job.plan, job.sections):
            run_tasks(measure_part, job, parts, cost_ns / 2, workers)
        run_tasks(write_part, job, parts, cost_ns / 2, workers)
    return 0


cdef void measure_part(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = task * PART, count = min(job.rule.width - first, PART)
    cdef const char* x = job.elements + first * job.size
    if job.is_gathered and job.plan.attempt == 0:
        copy_elements(&job.x, job.row * job.rule.width + first, count, <char*>x, job.size)
    job.kernels.measure(&job.rule, &job.plan, job.sections + first * job.size // TC_NORM_SECTION_BYTES, x, count)


cdef void write_part(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = task * PART, count = min(job.rule.width - first, PART)
    job.kernels.write(&job.rule, &job.plan, job.out + (job.row * job.rule.width + first) * job.size,
                      job.elements + first * job.size, first, count)
