"""One call of attention: its arrays as the kernels see them, and how it is cut into tasks.

`attention/attention.h` explains rows, panels, blocks, spans and summaries.
"""

cimport numpy as cnp
from libc.string cimport memset

from trueno_cy._array.arrays cimport Array, size_of
from trueno_cy._array.layout cimport stride_in
from trueno_cy._array.patches cimport Matrix, is_usable_in_place, open_matrix, round_up, spread_stride
from trueno_cy._array.scratch cimport reserve, share_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_float32, TC_float64, Target
from trueno_cy._runtime.threads cimport ceil_div, workers_for

cnp.import_array()

cdef enum:  # of time
    TERM_BYTE_PS = 6
    KEY_BYTE_PS = 20
    LONG_TASK_NS = 20_000_000  # signals wait for the end of one
    LONGEST_TASK_NS = 100_000_000


cdef Py_ssize_t keys_in_span(Py_ssize_t rows, Py_ssize_t keys) noexcept:
    """Neither a span's blocks nor the spans are so many that roundings add up."""
    cdef Py_ssize_t span = 128 if rows <= TC_FEW_ROWS else 2048
    while span // 16 < ceil_div(keys, span):
        span *= 2
    return span


cdef int open_matrices(Job* job, Target target) except -1:
    """Describe one head of each input, and decide which must be copied on their way to the kernels."""
    cdef int i, last = job.space.ndim - 1, dtype = job.arrays[OUT].dtype
    cdef Py_ssize_t[2] shape, strides
    cdef Py_ssize_t width, padding
    cdef Array head
    cdef Matrix* matrix
    job.head_strides[OUT], job.copies[MASK] = stride_in(&job.space, &job.arrays[OUT], last - 2), False
    for i in range(MASK + job.masked):
        head, matrix = job.arrays[i], &job.matrices[i]
        job.head_strides[i] = stride_in(&job.space, &head, last - 2)
        shape[0], shape[1] = length_at(&head, 2), job.keys if i == MASK else length_at(&head, 1)
        strides[0] = stride_in(&job.space, &head, last - 1)
        strides[1] = stride_in(&job.space, &head, last) if shape[1] > 1 else size_of(head.dtype)
        head.ndim, head.shape, head.strides = 2, shape, strides
        open_matrix(matrix, &head, 0, 1, TC_bool if i == MASK and head.dtype == TC_bool else dtype, target.kernels.copiers)
        if i == MASK and head.dtype == TC_float64 and dtype == TC_float32:
            matrix.convert = job.kernels.narrow_mask
        width = TC_KEY_BLOCK if i == MASK else job.value_dim if i == V else job.key_dim
        padding = 0 if i == MASK else (width - matrix.columns) * job.size
        job.copies[i] = padding > 0 or not is_usable_in_place(matrix)
        job.overreads[i] = is_usable_in_place(matrix) and matrix.columns > 0 and 0 < padding <= matrix.row_stride <= SMALLEST_PAGE
        # The values of a block would compete for a few sets of the cache.
        job.copies[i] |= i == V and job.rows > TC_MOST_ROWS and matrix.row_stride % 512 == 0
        job.copy_strides[i] = spread_stride(width * job.size)
    return 0


cdef inline bint is_read_in_place(const Job* job, int which) noexcept nogil:
    return not job.copies[which] or job.overreads[which]


cdef object reserve_scratch(Job* job):
    cdef Py_ssize_t panel_rows = job.panel_rows
    cdef Py_ssize_t[OUT] lines = [panel_rows, TC_KEY_BLOCK, TC_KEY_BLOCK, panel_rows]
    cdef Py_ssize_t used = STATES_OFFSET + ceil_div(job.band_rows, panel_rows) * job.state_bytes
    cdef int i
    for i in range(OUT):
        job.copy_offsets[i] = used
        used += lines[i] * job.copy_strides[i] if job.copies[i] else 0
    job.summaries_offset = used
    owner = reserve(&job.scratch, used + 2 * job.band_rows * job.summary_bytes, job.workers)
    for i in range(job.workers):
        memset(share_of(&job.scratch, i), 0, STATES_OFFSET)
    return owner


cdef inline Py_ssize_t heads_together(const Job* job) noexcept:
    """Where each position's heads lie side by side, memory is much faster if they go together."""
    cdef int i
    for i in range(K, V + 1):
        if (job.copies[i] or job.head_strides[i] != job.matrices[i].columns * job.size
                or job.matrices[i].row_stride != job.key_heads * job.head_strides[i]):
            return 1
    return job.key_heads if job.looks_ahead and job.key_heads * job.rows <= BAND_ROWS else 1


cdef int choose_kernels(Job* job, Target target) except -1:
    cdef int dtype = job.arrays[OUT].dtype
    cdef Py_ssize_t key_dim = length_at(&job.arrays[K], 1), value_dim = length_at(&job.arrays[V], 1)
    if key_dim >= <Py_ssize_t>1 << 40:  # as in a broadcast array; the size of the scratch would overflow
        raise MemoryError(f"attention: there is no room for a head_dim of {key_dim}")
    job.kernels, job.size, job.rows = tc_attention_for(target.index, dtype), size_of(dtype), job.queries * job.group
    if job.rows <= TC_FEW_ROWS:
        job.attender = &job.kernels.few_rows
        key_dim = round_up(max(key_dim, 1), TC_HEAD_STEP_BYTES // job.size)
        value_dim = round_up(value_dim, TC_HEAD_STEP_BYTES // job.size)
    else:
        job.attender = &job.kernels.many_rows
    job.key_dim, job.value_dim = key_dim, value_dim
    job.state_bytes, job.summary_bytes = round_up(job.attender.state_bytes(key_dim, value_dim), 64), (value_dim + 2) * job.size
    job.panel_rows, job.span = min(job.attender.most_rows, job.rows), keys_in_span(job.rows, job.keys)
    job.spans = ceil_div(job.keys, job.span)
    return 0


cdef void cut_into_bands(Job* job, double slowness) noexcept:
    job.looks_ahead = job.rows <= TC_FEW_ROWS and is_read_in_place(job, K) and is_read_in_place(job, V)
    job.together = heads_together(job)
    cdef Py_ssize_t heads = job.space.size * job.key_heads, panels = ceil_div(job.rows, job.panel_rows)
    cdef double seen = job.keys - (min(job.queries, job.keys) - 1) / 2.0 if job.causal else job.keys
    job.cost_ns = (slowness / 1000 * heads * (job.key_dim + job.value_dim) * job.size
                   * (TERM_BYTE_PS * (seen + 8) * job.rows + KEY_BYTE_PS * <double>job.keys))
    job.workers = workers_for(heads // job.together * panels * job.spans, job.cost_ns)
    cdef Py_ssize_t for_balance = TASKS_PER_WORKER * job.workers if job.workers > 1 else 1
    cdef Py_ssize_t enough = max(for_balance, <Py_ssize_t>min(job.cost_ns / <double>LONG_TASK_NS, 1e15))
    cdef Py_ssize_t band_panels = min(BAND_ROWS // job.panel_rows, BAND_BYTES // job.state_bytes, heads * panels // enough)
    job.band_rows = min(max(band_panels, 1) * job.panel_rows, job.rows) * job.together
    job.bands = ceil_div(job.rows, job.band_rows)
    job.all_bands = heads // job.together * job.bands
    job.shares_spans = job.spans > 1 and (job.all_bands < for_balance or job.cost_ns > <double>LONGEST_TASK_NS * job.all_bands)
