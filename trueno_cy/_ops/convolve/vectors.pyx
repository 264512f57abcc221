"""Convolution and correlation of vectors, as the correlation of the longer one, between zeros, with the shorter."""

from trueno_cy._ops.reduce.dot import dot
from trueno_cy._ops.reduce.table import REDUCERS, kernel_for

from .cpu import MODES

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from trueno_cy._array.arrays cimport (
    Array, PyArray_PromoteTypes, array_if_listed, code_of_dtype, from_ndarray, new_array, size_of,
)
from trueno_cy._array.patches cimport Matrix, copy_matrix, is_usable_in_place, open_matrix, part_of, round_up
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind
from trueno_cy._ops.reduce.views cimport strided
from trueno_cy._runtime.interrupts cimport Watch, end_watch, is_stopped, start_watch
from trueno_cy._runtime.kernels cimport TC_float16, TC_float32, TC_float64, TC_int64, Target, current_target, tc_convert
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from .kernels cimport FULL, LONGEST_CHAIN, SAME, TC_VECTOR_TILE, VALID, tc_convolve, tc_convolve_for

cnp.import_array()

cdef enum:
    BLOCK_BYTES = 4096  # of outputs, whose tallies stay in the first-level cache
    CHAIN_BYTES = 8 * LONGEST_CHAIN
    # Fewer outputs of more weights would leave most of a tile idle, so each is a dot product.
    FEW_OUTPUTS = 24
    MANY_WEIGHTS = 256
    FEW_COMPLEX_PRODUCTS = 75_000
    LONG_ROW = 4096  # weights, which repay a call for each output
    COPIED_BYTES = 4 << 20

cdef double PRODUCT_NS = 0.004, OUTPUT_NS = 0.04  # for each byte of an element


cdef struct Job:
    const tc_convolve* kernels
    Matrix signal, weights  # of one row each
    Py_ssize_t before  # how far the first output's window starts before the signal
    char* out
    Py_ssize_t outputs, size, out_size, block, per_task
    tc_convert narrow  # to the dtype of `out`, or NULL
    Watch* watch


cdef struct Buffers:
    char sums[BLOCK_BYTES]
    char losses[BLOCK_BYTES]
    char terms[BLOCK_BYTES]
    char signal[BLOCK_BYTES + CHAIN_BYTES]
    char weights[CHAIN_BYTES]
    char slack[64]  # by which the start may move to a cache line


cdef class CorrelateOperation(Operation):
    """The fast path: arrays or lists, and a mode by its name."""

    cdef bint flips
    cdef str default_mode

    def __cinit__(self):
        self.possible_errors, self.default_mode = 0, "valid"  # NumPy's reports no errors

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if not bind(given, ("a", "v", "mode"), 3, arguments, positional, keywords) or given[0] == NULL or given[1] == NULL:
            return None
        a, v = array_if_listed(<object>given[0]), array_if_listed(<object>given[1])
        mode = self.default_mode if given[2] == NULL else <object>given[2]
        if not (cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(v) and type(mode) is str and mode in MODES):
            return None
        if is_small_and_complex(a, v, MODES[mode]):
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        return slide(a, v, MODES[mode], self.flips)


cdef class ConvolveOperation(CorrelateOperation):
    def __cinit__(self):
        self.flips, self.default_mode = True, "full"


cpdef bint is_small_and_complex(cnp.ndarray a, cnp.ndarray v, int mode) except -1:
    """Whether taking the numbers apart would cost more than NumPy's whole call."""
    if not (cnp.PyArray_ISCOMPLEX(a) or cnp.PyArray_ISCOMPLEX(v)):
        return False
    cdef Py_ssize_t taps = min(cnp.PyArray_SIZE(a), cnp.PyArray_SIZE(v)), length = max(cnp.PyArray_SIZE(a), cnp.PyArray_SIZE(v))
    # NumPy spends as long on each output as on 32 products.
    return <double>length * (taps + 32) < FEW_COMPLEX_PRODUCTS or mode == VALID and length - taps < FEW_OUTPUTS


cdef int open_row(Matrix* row, const Array* vector, bint reverses, int dtype, Target target) except -1:
    open_matrix(row, vector, 0, 0, dtype, target.kernels.copiers)
    row.rows = 1
    if reverses:
        row.data, row.stride = row.data + (row.columns - 1) * row.stride, -row.stride
    return 0


cpdef object slide(cnp.ndarray a, cnp.ndarray v, int mode, bint flips):
    """Convolve if `flips`, else correlate.

    Returns None unless both are vectors of real numbers, or if a weight that is not finite would meet the zeros.
    """
    cdef Array signal, weights
    if a is None or v is None or not (from_ndarray(&signal, a) and from_ndarray(&weights, v) and signal.ndim == weights.ndim == 1):
        return None
    cdef int result = code_of_dtype(PyArray_PromoteTypes(a.descr, v.descr))
    # Sums wrap, so every integer dtype can share one kernel.
    cdef int dtype = TC_float32 if result == TC_float16 else result if result in (TC_float32, TC_float64) else TC_int64
    cdef bint swaps = weights.shape[0] > signal.shape[0]
    if swaps:
        signal, weights, a, v = weights, signal, v, a
    cdef Py_ssize_t length = signal.shape[0], taps = weights.shape[0]
    if taps == 0:
        return None

    cdef Target target = current_target()
    cdef Job job
    cdef Watch watch
    # A correlation of the swapped pair comes out reversed, unless both are reversed first.
    cdef bint reverses_signal = swaps and not flips
    open_row(&job.signal, &signal, reverses_signal, dtype, target)
    open_row(&job.weights, &weights, swaps or flips, dtype, target)
    job.outputs = length + taps - 1 if mode == FULL else length if mode == SAME else length - taps + 1
    job.before = taps - 1 if mode == FULL else (taps - reverses_signal) // 2 if mode == SAME else 0
    if job.outputs < FEW_OUTPUTS and taps > MANY_WEIGHTS * min(job.outputs, 4):
        return dot_products(a[::-1] if reverses_signal else a, v[::-1] if swaps or flips else v, job.outputs)
    if mode != VALID and dtype != TC_int64 and not are_finite(&job.weights):
        return None

    out = new_array(result, 1, &job.outputs, NULL)
    job.kernels, job.narrow = tc_convolve_for(target.index, dtype), target.kernels.copiers.convert[dtype][result]
    job.out, job.size, job.out_size = cnp.PyArray_BYTES(<cnp.ndarray>out), size_of(dtype), size_of(result)
    job.block = BLOCK_BYTES // job.size
    cdef Py_ssize_t blocks = ceil_div(job.outputs, job.block)
    cdef double slowness = target.slowness * (4 if dtype == TC_int64 else 1)
    cdef double cost_ns = (PRODUCT_NS * slowness * taps + OUTPUT_NS) * job.size * job.outputs
    cdef int workers = workers_for(blocks, cost_ns)
    job.per_task = items_per_task(blocks, cost_ns, workers)
    raised, job.watch = start_watch(&watch), &watch
    run_tasks(run_task, &job, ceil_div(blocks, job.per_task), cost_ns, workers)
    end_watch(raised)
    return out


cdef object dot_products(cnp.ndarray signal, cnp.ndarray weights, Py_ssize_t outputs):
    cdef Py_ssize_t[2] shape = [outputs, weights.shape[0]], repeating = [0, weights.strides[0]]
    cdef Py_ssize_t[2] sliding = [signal.strides[0], signal.strides[0]]
    cdef Py_ssize_t i, taps = weights.shape[0]
    if outputs == 1:
        return cnp.PyArray_FROM_O(dot(signal, weights)[None])
    if taps >= LONG_ROW or cnp.PyArray_ISBOOL(signal) and cnp.PyArray_ISBOOL(weights):
        if signal.shape[0] * cnp.PyArray_ITEMSIZE(signal) + taps * cnp.PyArray_ITEMSIZE(weights) <= COPIED_BYTES:
            signal, weights = gathered(signal), gathered(weights)
        return cnp.PyArray_FROM_O([dot(signal[i:i + taps], weights) for i in range(outputs)])
    windows, rows = strided(signal.descr, 2, shape, sliding, signal.data), strided(weights.descr, 2, shape, repeating, weights.data)
    return kernel_for(REDUCERS["dot"], PyArray_PromoteTypes(signal.descr, weights.descr)).run(windows, rows, 2, False, 0, None)[0]


cdef cnp.ndarray gathered(cnp.ndarray vector):
    """Gather a vector once that each output would have to gather again. Most of a bool one is never read."""
    return vector if cnp.PyArray_ISBOOL(vector) else cnp.PyArray_FROM_OTF(vector, cnp.PyArray_TYPE(vector), cnp.NPY_ARRAY_IN_ARRAY)


cdef bint are_finite(const Matrix* weights) noexcept:
    cdef double[LONGEST_CHAIN] piece
    cdef Py_ssize_t i, count, first = 0
    while first < weights.columns:
        count = min(weights.columns - first, <Py_ssize_t>LONGEST_CHAIN)
        copy_matrix(part_of(weights, 0, first, 1, count), <char*>piece, count * weights.wanted_size)
        for i in range(count):
            if not isfinite(piece[i] if weights.wanted_size == 8 else (<float*>piece)[i]):
                return False
        first += count
    return True


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Buffers memory
    cdef Buffers* buffers = <Buffers*>round_up(<Py_ssize_t>&memory, 64)
    cdef Py_ssize_t first = task * job.per_task * job.block, end = min(first + job.per_task * job.block, job.outputs)
    if job.weights.columns <= LONGEST_CHAIN:
        copy_matrix(job.weights, buffers.weights, job.weights.columns * job.size)
    while first < end and not job.watch.stopped:
        correlate_block(job, buffers, first, min(job.block, end - first))
        first += job.block


cdef void correlate_block(const Job* job, Buffers* buffers, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t size = round_up(count * job.size, TC_VECTOR_TILE), start = first - job.before, taps = job.weights.columns
    cdef char* out = job.out + first * job.out_size
    cdef char* sums = out if size == count * job.size and job.narrow == NULL else &buffers.sums[0]
    cdef Py_ssize_t piece, tap, length
    if taps <= LONGEST_CHAIN:
        correlate_piece(job, buffers, start, taps, sums, size)
    else:
        memset(sums, 0, size)
        memset(buffers.losses, 0, size)
        # Pieces that meet only the zeros add nothing.
        for piece in range(max(1 - start - count, 0) // LONGEST_CHAIN, ceil_div(min(taps, job.signal.columns - start), LONGEST_CHAIN)):
            if is_stopped(job.watch, piece):
                return
            tap = piece * LONGEST_CHAIN
            length = min(taps - tap, <Py_ssize_t>LONGEST_CHAIN)
            copy_matrix(part_of(&job.weights, 0, tap, 1, length), buffers.weights, length * job.size)
            correlate_piece(job, buffers, start + tap, length, buffers.terms, size)
            job.kernels.add_piece(sums, buffers.losses, buffers.terms, size)
        job.kernels.settle(sums, buffers.losses, size)
    if job.narrow != NULL:
        job.narrow(out, sums, count)
    elif sums != out:
        memcpy(out, sums, count * job.size)


cdef inline void correlate_piece(const Job* job, Buffers* buffers, Py_ssize_t start, Py_ssize_t taps, char* sums,
                                 Py_ssize_t size) noexcept nogil:
    """Read the signal where it lies if that can be done, and else from a copy."""
    cdef Py_ssize_t length = size // job.size + taps - 1, first = max(start, 0), end = min(start + length, job.signal.columns)
    cdef const char* signal = buffers.signal
    if end - first == length and is_usable_in_place(&job.signal):
        signal = job.signal.data + start * job.size
    else:
        if end - first < length:
            memset(buffers.signal, 0, length * job.size)
        if first < end:
            copy_matrix(part_of(&job.signal, 0, first, 1, end - first), &buffers.signal[(first - start) * job.size], 0)
    job.kernels.correlate_vectors(signal, buffers.weights, taps, sums, size)
