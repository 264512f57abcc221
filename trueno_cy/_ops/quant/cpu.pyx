"""Packed weights on the CPU: encoding, decoding, and `linear` with its fast path."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array, from_ndarray, new_array
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent, takes_result
from trueno_cy._runtime.kernels cimport TC_float32, TC_uint8, Target, current_target
from trueno_cy._runtime.sharing cimport leave_spare, take_spare
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

from .packed_matmul cimport TC_PANEL, Product, TC_q4_k, plan_product, run_product, tc_packed, tc_quant, tc_quant_for

cnp.import_array()

cdef enum:
    SECTION = 32768  # terms; the slow path sums longer rows by halves

LONGEST_ROW = SECTION

cdef double DECODING_NS = 0.5
cdef tuple PARAMETERS = ("x", "weight", "bias", "activations", "out")


cdef inline const tc_quant* kernels_of(Target target) noexcept:
    return tc_quant_for(target.index, TC_float32)


cdef class Packed:
    """The panels of a matrix, where the kernels find them. On a GPU, `w.data` stays NULL."""

    cdef tc_packed w
    cdef object owner

    def _point_at(self, cnp.ndarray panels not None, int format, Py_ssize_t rows, Py_ssize_t columns):
        self.w = tc_packed(cnp.PyArray_BYTES(panels), cnp.PyArray_STRIDE(panels, 0), rows, columns, format)
        self.owner = panels


cdef struct Encoding:
    const tc_quant* kernels
    const tc_packed* w
    const float* values
    Py_ssize_t first, count
    bint failed


def encode(Packed matrix not None, Py_ssize_t first, const float[:, ::1] rows):
    """Fill the panels of zeros from row `first` on, and return whether every value could be stored."""
    cdef Target target = current_target()
    if first % TC_PANEL or not 0 <= first <= matrix.w.rows - rows.shape[0] or rows.shape[1] != matrix.w.columns:
        raise ValueError("the rows do not fit the matrix")
    cdef Encoding job = Encoding(kernels_of(target), &matrix.w, &rows[0, 0], first, rows.shape[0], False)
    cdef Py_ssize_t panels = ceil_div(job.count, TC_PANEL)
    cdef double cost_ns = target.slowness * job.count * matrix.w.columns * (6 if matrix.w.format >= TC_q4_k else 1)
    run_tasks(encode_panel, &job, panels, cost_ns, workers_for(panels, cost_ns))
    return not job.failed


cdef void encode_panel(void* context, Py_ssize_t panel, int worker) noexcept nogil:
    cdef Encoding* job = <Encoding*>context
    cdef Py_ssize_t row = panel * TC_PANEL
    if not job.kernels.encode(job.w, job.first + row, job.values + row * job.w.columns, min(job.count - row, TC_PANEL)):
        job.failed = True


cdef struct Taking:
    const tc_quant* kernels
    const tc_packed* w
    const int64_t* rows
    float* out
    Py_ssize_t count, per_task


def take(Packed matrix not None, rows):
    """Decode the listed rows. Return None unless they are an int64 array, with none out of range."""
    if not (cnp.PyArray_CheckExact(rows) and cnp.PyArray_ISSIGNED(rows) and cnp.PyArray_ITEMSIZE(rows) == 8
            and cnp.PyArray_ISNOTSWAPPED(rows) and cnp.PyArray_NDIM(rows) < NPY_MAXDIMS and matrix.w.data != NULL):
        return None
    cdef Target target = current_target()
    cdef Py_ssize_t[NPY_MAXDIMS] shape
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(rows), ndim = cnp.PyArray_NDIM(rows)
    # Another thread could change the caller's list after it was checked.
    cdef cnp.ndarray listed = cnp.PyArray_NewCopy(rows, cnp.NPY_CORDER)
    cdef int64_t* numbers = <int64_t*>cnp.PyArray_DATA(listed)
    for i in range(count):
        if not -matrix.w.rows <= numbers[i] < matrix.w.rows:
            return None
        numbers[i] += matrix.w.rows if numbers[i] < 0 else 0
    for i in range(ndim):
        shape[i] = cnp.PyArray_DIM(listed, i)
    shape[ndim] = matrix.w.columns
    cdef cnp.ndarray out = new_array(TC_float32, ndim + 1, shape, NULL)
    if cnp.PyArray_SIZE(out) == 0:
        return out
    cdef double cost_ns = target.slowness * DECODING_NS * count * matrix.w.columns
    cdef Py_ssize_t panels = ceil_div(count, TC_PANEL)
    cdef int workers = workers_for(panels, cost_ns)
    cdef Taking job = Taking(kernels_of(target), &matrix.w, numbers, <float*>cnp.PyArray_DATA(out), count,
                             TC_PANEL * items_per_task(panels, cost_ns, workers))
    run_tasks(take_rows, &job, ceil_div(count, job.per_task), cost_ns, workers)
    return out


cdef void take_rows(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Taking* job = <Taking*>context
    cdef Py_ssize_t first = task * job.per_task
    job.kernels.take(job.out + first * job.w.columns, job.w, job.rows + first, min(job.per_task, job.count - first))


# Asking the CPU takes microseconds in a virtual machine.
cdef signed char _can_fuse[8]  # by target: 1 or -1, and 0 until it is asked
# Fresh pages would cost a middling call more than its rounding, so the last memory is kept.
cdef PyObject* _idle = NULL


cdef int multiply(Product* job) except -1:
    cdef Target target = current_target()
    job.kernels = kernels_of(target)
    if not _can_fuse[target.index]:
        _can_fuse[target.index] = 1 if job.kernels.can_fuse() else -1
    job.layer.fused = _can_fuse[target.index] > 0
    cdef Py_ssize_t needed = 64 + plan_product(job, target.slowness)
    cdef cnp.ndarray memory = take_spare(&_idle)
    if memory is None or cnp.PyArray_DIM(memory, 0) < needed:
        memory = new_array(TC_uint8, 1, &needed, NULL)
    run_product(job, cnp.PyArray_BYTES(memory) + (-<size_t>cnp.PyArray_BYTES(memory) & 63))
    leave_spare(&_idle, memory)
    return 0


cdef inline bint is_plain(object array) noexcept:
    return (cnp.PyArray_CheckExact(array) and cnp.PyArray_TYPE(<cnp.ndarray>array) == cnp.NPY_FLOAT32
            and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>array) and cnp.PyArray_NDIM(<cnp.ndarray>array) > 0)


cdef inline bint is_plain_bias(object bias, Py_ssize_t length) noexcept:
    return (is_plain(bias) and cnp.PyArray_NDIM(<cnp.ndarray>bias) == 1 and cnp.PyArray_DIM(<cnp.ndarray>bias, 0) == length
            and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>bias))


cdef bint is_apart(const Array* out, object other) noexcept:
    cdef Array array
    return other is None or from_ndarray(&array, <cnp.ndarray>other) and layout.may_write(out, &array, 1, 0)


cpdef object times_packed(x, Packed matrix, bias, bint rounds, out):
    """Return the layer's result, or None unless `x` is float32 rows at one stride and all fits.

    `out` is None, or must be compact and apart from the arguments.
    """
    if matrix is None or not is_plain(x) or not (bias is None or is_plain_bias(bias, matrix.w.rows)):
        return None
    cdef const tc_packed* w = &matrix.w
    cdef Py_ssize_t[NPY_MAXDIMS] shape
    cdef const Py_ssize_t* strides = <Py_ssize_t*>cnp.PyArray_STRIDES(<cnp.ndarray>x)
    cdef int axis, last = cnp.PyArray_NDIM(<cnp.ndarray>x) - 1
    cdef Py_ssize_t rows = 1, x_row = 0
    if w.data == NULL or cnp.PyArray_DIM(<cnp.ndarray>x, last) != w.columns or not 0 < w.columns <= SECTION:
        return None
    if strides[last] != sizeof(float) and w.columns > 1:
        return None
    shape[last] = w.rows
    for axis in range(last - 1, -1, -1):
        shape[axis] = cnp.PyArray_DIM(<cnp.ndarray>x, axis)
        if rows == 1:
            x_row = strides[axis]
        elif shape[axis] != 1 and strides[axis] != rows * x_row:
            return None
        rows *= shape[axis]
    cdef Array result
    if out is None:
        out = new_array(TC_float32, last + 1, shape, NULL)
    elif not (takes_result(&result, <PyObject*>out, TC_float32, last + 1, shape) and cnp.PyArray_ISCARRAY(<cnp.ndarray>out)
              and is_apart(&result, x) and is_apart(&result, bias)):
        return None
    cdef Product job
    job.x, job.x_row, job.rows_left, job.rounds = cnp.PyArray_BYTES(<cnp.ndarray>x), x_row, rows, rounds
    job.layer.w, job.layer.out = w[0], <float*>cnp.PyArray_DATA(<cnp.ndarray>out)
    job.layer.bias = NULL if bias is None else <float*>cnp.PyArray_DATA(<cnp.ndarray>bias)
    if rows and w.rows:
        multiply(&job)
    return out


cdef class LinearOperation(Operation):
    """Plain weights go to the fast paths of `matmul` and `add`."""

    cdef public Operation _matmul, _add

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        if not bind(given, PARAMETERS, 4, arguments, positional, keywords) or given[0] == NULL or given[1] == NULL:
            return None
        x, weight = <object>given[0], <object>given[1]
        bias = None if given[2] == NULL else <object>given[2]
        activations = "float32" if given[3] == NULL else <object>given[3]
        if type(activations) is not str:
            return None
        cdef bint rounds = <str>activations == "int8"
        if not rounds and <str>activations != "float32":
            return None
        if isinstance(weight, Packed):
            return times_packed(x, <Packed>weight, bias, rounds, None if given[4] == NULL else <object>given[4])
        if self._matmul is None or self._add is None or not is_absent(given[4]):
            return None
        if not (is_plain(x) and is_plain(weight) and cnp.PyArray_NDIM(<cnp.ndarray>weight) == 2
                and (bias is None or is_plain_bias(bias, cnp.PyArray_DIM(<cnp.ndarray>weight, 0)))):
            return None
        transposed = cnp.PyArray_Transpose(<cnp.ndarray>weight, NULL)
        cdef PyObject* operands[3]
        operands[0], operands[1] = <PyObject*>x, <PyObject*>transposed
        result = self._matmul.run_fast(operands, 2, None, False)
        if result is None or bias is None:
            return result
        operands[0], operands[1], operands[2] = <PyObject*>result, <PyObject*>bias, <PyObject*>result
        return self._add.run_fast(operands, 3, None, False)
