# One call of attention: its arrays as the kernels see them, and how it is cut into tasks.
# `attention/attention.h` explains rows, panels, blocks, spans and summaries.
from libc.stddef cimport ptrdiff_t
from libc.string cimport memset

from trueno_cy._array.arrays cimport Array, size_of
from trueno_cy._array.layout cimport Space, stride_in
from trueno_cy._array.patches cimport Matrix, is_usable_in_place, open_matrix, round_up, spread_stride
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_float32, TC_float64, Target, tc_convert
from trueno_cy._runtime.threads cimport ceil_div, workers_for

cdef extern from "attention/attention.h" nogil:
    enum:
        TC_KEY_BLOCK, TC_FEW_ROWS, TC_HEAD_STEP_BYTES, TC_MOST_ROWS

    ctypedef struct tc_query_panel:
        ptrdiff_t rows, key_dim, value_dim
        char* state
        bint careful

    ctypedef struct tc_lookahead:
        const char* keys
        const char* values
        ptrdiff_t key_stride, value_stride, key_bytes, value_bytes, count

    ctypedef struct tc_key_block:
        const char* keys
        const char* values
        ptrdiff_t key_stride, value_stride, count
        const int* visible
        const char** mask
        bint mask_is_bool
        tc_lookahead ahead

    ctypedef struct tc_attender:
        int most_rows
        ptrdiff_t (*state_bytes)(ptrdiff_t key_dim, ptrdiff_t value_dim) noexcept nogil
        void (*begin)(const tc_query_panel* panel, const char** queries, double scale) noexcept nogil
        void (*take)(const tc_query_panel* panel, const tc_key_block* block) noexcept nogil
        bint (*end)(const tc_query_panel* panel, char* summaries) noexcept nogil

    struct tc_attention:
        tc_attender few_rows, many_rows
        void (*fetch)(const tc_lookahead* runs) noexcept nogil
        void (*merge)(char* summaries, const char* later, ptrdiff_t rows, ptrdiff_t value_dim) noexcept nogil
        void (*finish)(char* out, const char* summary, ptrdiff_t value_dim, ptrdiff_t count) noexcept nogil
        tc_convert narrow_mask

    const tc_attention* tc_attention_for(int target, int dtype)

cdef enum:
    Q, K, V, MASK, OUT, ARRAYS

cdef enum:
    BAND_ROWS = 192  # at most, in one task: they share each block while it is in the cache
    BAND_BYTES = 192 << 10
    TASKS_PER_WORKER = 6
    STATES_OFFSET = 64  # in a worker's scratch, after the address of the keys that it last looked ahead to
    SMALLEST_PAGE = 4096

cdef enum:  # of time
    TERM_BYTE_PS = 6
    KEY_BYTE_PS = 20
    LONG_TASK_NS = 20_000_000  # signals wait for the end of one
    LONGEST_TASK_NS = 100_000_000


cdef struct Job:
    Array arrays[ARRAYS]
    Space space  # the result's shape
    bint masked, causal
    double scale
    Py_ssize_t key_heads, group, queries, keys
    const tc_attention* kernels
    const tc_attender* attender
    Matrix matrices[OUT]  # of the first head
    Py_ssize_t head_strides[ARRAYS]
    Py_ssize_t size, key_dim, value_dim  # as the kernels see them
    Py_ssize_t rows, bands  # of one key-value head
    Py_ssize_t panel_rows, band_rows
    Py_ssize_t together  # key-value heads in a band; if several, each is a panel
    bint looks_ahead
    Py_ssize_t span, spans
    Py_ssize_t state_bytes, summary_bytes
    bint copies[OUT]
    bint overreads[OUT]  # what follows a row may stand in for its padding, and spare the copy
    Py_ssize_t copy_strides[OUT]
    Scratch scratch
    Py_ssize_t copy_offsets[OUT]
    Py_ssize_t summaries_offset
    Py_ssize_t all_bands
    double cost_ns
    int workers
    bint shares_spans  # a task is one span of a band, and not all of it


cdef inline Py_ssize_t length_at(const Array* array, int from_end) noexcept nogil:
    return array.shape[array.ndim - from_end] if from_end <= array.ndim else 1


cdef inline Py_ssize_t keys_in_span(Py_ssize_t rows, Py_ssize_t keys) noexcept:
    """Neither a span's blocks nor the spans are so many that roundings add up."""
    cdef Py_ssize_t span = 128 if rows <= TC_FEW_ROWS else 2048
    while span // 16 < ceil_div(keys, span):
        span *= 2
    return span


cdef inline int open_matrices(Job* job, Target target) except -1:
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


cdef inline object reserve_scratch(Job* job):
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


cdef inline int choose_kernels(Job* job, Target target) except -1:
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


cdef inline void cut_into_bands(Job* job, double slowness) noexcept:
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
