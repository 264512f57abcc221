"""Attention on the CPU: its fast path, and the run of its tasks."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.math cimport isfinite, sqrt

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.scratch cimport Scratch, reserve
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, is_absent, read_number, takes_result
from trueno_cy._runtime.kernels cimport TC_bool, TC_float16, TC_float32, TC_float64, Target, current_target
from trueno_cy._runtime.threads cimport run_tasks

from .bands cimport Round, attend_band, attend_span, join_spans
from .job cimport (
    K, MASK, OUT, Q, TC_FEW_ROWS, V, Job, choose_kernels, cut_into_bands, keys_in_span, length_at, open_matrices,
    reserve_scratch,
)

cnp.import_array()

FEW_ROWS = TC_FEW_ROWS

cdef Py_ssize_t ROUND_BYTES = 2 << 20  # of summaries, for each worker
cdef tuple PARAMETERS = ("q", "k", "v", "mask", "causal", "scale", "out")


cdef class AttentionOperation(Operation):
    """The fast path: exact ndarrays of one dtype, with any strides."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[7]
        cdef Job job
        cdef Array* arrays = job.arrays
        cdef int i
        if not bind(given, PARAMETERS, 6, arguments, positional, keywords):
            return None
        job.masked = not is_absent(given[MASK])
        for i in range(MASK + job.masked):
            if not from_exact_ndarray(&arrays[i], given[i]) or i < MASK and arrays[i].dtype != arrays[Q].dtype:
                return None
        causal = False if given[4] == NULL else <object>given[4]
        if arrays[Q].dtype not in (TC_float32, TC_float64) or type(causal) is not bool or not find_shape(&job):
            return None
        job.causal, job.scale = causal, 1 / sqrt(<double>max(arrays[Q].shape[arrays[Q].ndim - 1], 1))
        if not (is_absent(given[5]) or read_number(&job.scale, given[5]) and isfinite(job.scale)):
            return None
        if is_absent(given[6]):
            return run(&job, new_array(arrays[Q].dtype, job.space.ndim, job.space.shape, NULL))
        return run(&job, <object>given[6]) if can_write(&job, given[6], arrays[Q].dtype) else None


def attend(cnp.ndarray q not None, cnp.ndarray k not None, cnp.ndarray v not None, cnp.ndarray mask,
           cnp.ndarray out not None, bint causal, double scale):
    """Fill `out`, whose rows are compact and apart from the inputs."""
    cdef Job job
    cdef Array* arrays = job.arrays
    job.masked, job.causal, job.scale = mask is not None, causal, scale
    if not (from_ndarray(&arrays[Q], q) and from_ndarray(&arrays[K], k) and from_ndarray(&arrays[V], v)
            and (mask is None or from_ndarray(&arrays[MASK], mask)) and from_ndarray(&arrays[OUT], out) and find_shape(&job)
            and arrays[OUT].dtype in (TC_float32, TC_float64) and can_write(&job, <PyObject*>out, arrays[OUT].dtype)):
        raise ValueError("q, k, v, mask and out do not fit together")
    run(&job, out)


def span_of(Py_ssize_t rows, Py_ssize_t keys):
    """Return the keys in a span."""
    return keys_in_span(rows, keys)


cdef bint find_shape(Job* job) noexcept:
    """Check the inputs against each other, and find the shape of the result."""
    cdef const Array* arrays = job.arrays
    cdef Array[3] batches
    cdef int i
    for i in range(3):
        batches[i] = arrays[i]
        batches[i].ndim -= 3
        if batches[i].ndim < 0:
            return False
    cdef Py_ssize_t heads = length_at(&arrays[Q], 3)
    job.key_heads, job.queries, job.keys = length_at(&arrays[K], 3), length_at(&arrays[Q], 2), length_at(&arrays[K], 2)
    job.group = heads // max(job.key_heads, 1)
    if not (job.group * job.key_heads == heads and length_at(&arrays[V], 3) == job.key_heads
            and length_at(&arrays[V], 2) == job.keys and length_at(&arrays[K], 1) == length_at(&arrays[Q], 1)
            and layout.broadcast(&job.space, batches, 3)):
        return False
    cdef Py_ssize_t* last_three = job.space.shape + job.space.ndim
    last_three[0], last_three[1], last_three[2] = heads, job.queries, job.keys
    job.space.ndim += 3
    if job.masked:
        if arrays[MASK].ndim > job.space.ndim or TC_bool < arrays[MASK].dtype < TC_float16:
            return False
        for i in range(1, arrays[MASK].ndim + 1):
            if length_at(&arrays[MASK], i) not in (1, last_three[3 - i]):
                return False
    last_three[2] = length_at(&arrays[V], 1)
    return True


cdef bint can_write(Job* job, PyObject* given, int dtype) noexcept:
    cdef Array* out = &job.arrays[OUT]
    if not takes_result(out, given, dtype, job.space.ndim, job.space.shape):
        return False
    if layout.is_empty(out):
        return True
    cdef bint has_unit_stride = out.strides[out.ndim - 1] == size_of(dtype) or length_at(out, 1) == 1
    return has_unit_stride and layout.may_write(out, job.arrays, MASK + job.masked, 0)


cdef object run(Job* job, cnp.ndarray out):
    from_ndarray(&job.arrays[OUT], out)
    if cnp.PyArray_SIZE(out) == 0:
        return out
    cdef Target target = current_target()
    choose_kernels(job, target)
    open_matrices(job, target)
    cut_into_bands(job, target.slowness)
    _owner = reserve_scratch(job)
    if job.shares_spans:
        share_spans(job)
    else:
        run_tasks(attend_band, job, job.all_bands, job.cost_ns, job.workers)
    return out


cdef int share_spans(const Job* job) except -1:
    cdef Py_ssize_t spans = job.all_bands * job.spans, span_bytes = job.band_rows * job.summary_bytes
    cdef Py_ssize_t most = min(max(ROUND_BYTES // span_bytes, 1) * job.workers, spans)
    cdef Scratch memory
    _owner = reserve(&memory, (most + 1) * span_bytes, 1)
    cdef Round round = Round(job, 0, 0, span_bytes, memory.data, memory.data + most * span_bytes)
    while round.first < spans:
        PyErr_CheckSignals()
        round.count = min(most, spans - round.first)
        run_tasks(attend_span, &round, round.count, job.cost_ns * round.count / spans, job.workers)
        run_tasks(join_spans, &round, 1, 0, 1)
        round.first += round.count
    return 0
