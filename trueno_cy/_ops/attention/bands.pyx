"""The tasks of attention, which lead a band of rows through its keys."""

from libc.stddef cimport ptrdiff_t
from libc.string cimport memmove, memset

from trueno_cy._array.layout cimport stride_in
from trueno_cy._array.patches cimport Matrix, copy_matrix, part_of
from trueno_cy._array.scratch cimport share_of
from trueno_cy._runtime.kernels cimport TC_bool
from trueno_cy._runtime.threads cimport ceil_div

from .job cimport (
    ARRAYS, BAND_ROWS, K, MASK, OUT, Q, STATES_OFFSET, TC_KEY_BLOCK, TC_MOST_ROWS, V, Job, tc_key_block, tc_lookahead, tc_query_panel,
)


# The rows of one task. They go through the queries, and within each through the heads of the group.
cdef struct Band:
    const Job* job
    char* data[ARRAYS]  # of the key-value head, and of its first query head
    char* scratch
    Py_ssize_t rows
    Py_ssize_t queries[BAND_ROWS]
    Py_ssize_t heads[BAND_ROWS]


cdef inline void open_band(Band* band, const Job* job, Py_ssize_t index, int worker) noexcept nogil:
    # Under a causal mask the last rows take longest, so they go first.
    cdef Py_ssize_t first = (job.bands - 1 - index % job.bands) * job.band_rows
    cdef Py_ssize_t number = index // job.bands * job.together, rest, row
    cdef Py_ssize_t head = number % job.key_heads, batch = number // job.key_heads
    cdef int i, axis
    band.job, band.scratch = job, share_of(&job.scratch, worker)
    band.rows = min(job.band_rows, job.rows * job.together - first)
    for i in range(ARRAYS):
        if i == MASK and not job.masked:
            continue
        band.data[i], rest = job.arrays[i].data + head * (1 if i in (K, V) else job.group) * job.head_strides[i], batch
        for axis in range(job.space.ndim - 4, -1, -1):
            band.data[i] += rest % job.space.shape[axis] * stride_in(&job.space, &job.arrays[i], axis)
            rest //= job.space.shape[axis]
    cdef Py_ssize_t query = first // job.group, member = first % job.group, base = 0
    for row in range(band.rows):
        band.queries[row], band.heads[row] = query, base + member
        member += 1
        if member == job.group:
            query, member = query + 1, 0
        if query == job.queries:
            query, base = 0, base + job.group


cdef inline Py_ssize_t keys_seen(const Band* band, Py_ssize_t row) noexcept nogil:
    """Return how many keys the causal mask leaves to a row; less than none for some."""
    cdef const Job* job = band.job
    return job.keys - job.queries + band.queries[row] + 1 if job.causal else job.keys


cdef inline const char* copied(const Band* band, int which, const char* source, Py_ssize_t rows, Py_ssize_t columns,
                        Py_ssize_t line) noexcept nogil:
    """Copy rows of an input into its buffer, from this line on, and pad them with zeros."""
    cdef const Job* job = band.job
    cdef Py_ssize_t row, stride = job.copy_strides[which]
    cdef Py_ssize_t padding = 0 if which == MASK else (job.value_dim if which == V else job.key_dim) - columns
    cdef char* to = band.scratch + job.copy_offsets[which] + line * stride
    cdef Matrix part = part_of(&job.matrices[which], 0, 0, rows, columns)
    part.data = source
    if columns:
        copy_matrix(part, to, stride)
    for row in range(rows if padding else 0):
        memset(to + row * stride + columns * job.size, 0, padding * job.size)
    return to


cdef inline void find_rows(const char** found, const Band* band, int which, Py_ssize_t first, Py_ssize_t rows,
                           Py_ssize_t column, Py_ssize_t columns) noexcept nogil:
    """Locate a panel's queries, or its part of the mask."""
    cdef const Job* job = band.job
    cdef const Matrix* matrix = &job.matrices[which]
    cdef const char* start = band.data[which] + column * matrix.stride
    cdef Py_ssize_t row
    for row in range(rows):
        found[row] = start + band.queries[first + row] * matrix.row_stride + band.heads[first + row] * job.head_strides[which]
        if job.copies[which]:
            found[row] = copied(band, which, found[row], 1, columns, row)


cdef inline const char* find_block(ptrdiff_t* stride, const Band* band, int which, Py_ssize_t key, Py_ssize_t count,
                                   bint careful) noexcept nogil:
    """Locate a block's keys or values.

    Stray padding meets the zeros of the queries, or is dropped. If it is not finite it spoils the sums, which
    are then redone carefully. Nothing need exist after the last key.
    """
    cdef const Job* job = band.job
    cdef const Matrix* matrix = &job.matrices[which]
    cdef const char* start = band.data[which] + key * matrix.row_stride
    if not job.copies[which] or job.overreads[which] and not careful and key + count < job.keys:
        stride[0] = matrix.row_stride
        return start
    stride[0] = job.copy_strides[which]
    return copied(band, which, start, count, matrix.columns, 0)


cdef inline tc_lookahead runs_at(const Band* band, Py_ssize_t key, Py_ssize_t part, Py_ssize_t parts) noexcept nogil:
    """Return a part of the block that starts at `key`. After the last comes the next band's first.

    Heads that go together have one stretch of memory, which is cut into equal parts regardless of them.
    """
    cdef const Job* job = band.job
    cdef Py_ssize_t heads = job.together if key >= job.keys else 0
    cdef Py_ssize_t key_stride = job.matrices[K].row_stride, value_stride = job.matrices[V].row_stride
    if heads:
        key = 0
    cdef tc_lookahead runs = tc_lookahead(
        band.data[K] + heads * job.head_strides[K] + key * key_stride,
        band.data[V] + heads * job.head_strides[V] + key * value_stride,
        key_stride, value_stride, job.matrices[K].columns * job.size, job.matrices[V].columns * job.size,
        min(job.keys - key, TC_KEY_BLOCK))
    if job.together > 1:
        runs.key_stride, runs.value_stride = runs.key_bytes, runs.value_bytes
        runs.keys += part * runs.count * runs.key_bytes
        runs.values += part * runs.count * runs.value_bytes
        runs.count *= job.together // parts
    return runs


cdef inline void take_block(const Band* band, const tc_query_panel* panel, Py_ssize_t first, tc_key_block block,
                     Py_ssize_t key) noexcept nogil:
    cdef int[TC_MOST_ROWS] visible
    cdef const char* mask[TC_MOST_ROWS]
    cdef Py_ssize_t row
    block.count = min(block.count, keys_seen(band, first + panel.rows - 1) - key)
    if block.count <= 0:
        return
    if keys_seen(band, first) - key < block.count:
        block.visible = visible
        for row in range(panel.rows):
            visible[row] = <int>min(max(keys_seen(band, first + row) - key, 0), block.count)
    if band.job.masked:
        block.mask = mask
        find_rows(mask, band, MASK, first, panel.rows, key, block.count)
    band.job.attender.take(panel, &block)


cdef inline void summarise(const Band* band, Py_ssize_t span, char* summaries, bint careful) noexcept nogil:
    cdef const Job* job = band.job
    cdef Py_ssize_t i, panel_rows = job.panel_rows, count = ceil_div(band.rows, panel_rows)
    cdef tc_query_panel[BAND_ROWS] panels
    cdef const char* queries[TC_MOST_ROWS]
    for i in range(count):
        panels[i] = tc_query_panel(min(panel_rows, band.rows - i * panel_rows), job.key_dim, job.value_dim,
                                   band.scratch + STATES_OFFSET + i * job.state_bytes, careful)
        find_rows(queries, band, Q, i * panel_rows, panels[i].rows, 0, job.matrices[Q].columns)
        job.attender.begin(&panels[i], queries, job.scale)

    cdef Py_ssize_t key = span * job.span, end = min(key + job.span, keys_seen(band, band.rows - 1))
    cdef tc_key_block block
    block.visible, block.mask, block.mask_is_bool = NULL, NULL, job.masked and job.arrays[MASK].dtype == TC_bool
    block.ahead = runs_at(band, key, 0, 1)
    cdef const char** expected = <const char**>band.scratch
    if job.looks_ahead and block.ahead.keys != expected[0]:
        job.kernels.fetch(&block.ahead)
    block.ahead.count = 0
    while key < end:
        block.count = min(end - key, TC_KEY_BLOCK)
        block.keys = find_block(&block.key_stride, band, K, key, block.count, careful)
        block.values = find_block(&block.value_stride, band, V, key, block.count, careful)
        for i in range(count):
            if job.looks_ahead:
                block.ahead = runs_at(band, key + TC_KEY_BLOCK, i, count)
                if i == 0:
                    expected[0] = block.ahead.keys
            take_block(band, &panels[i], i * panel_rows, block, key)
            if job.together > 1:
                block.keys, block.values = block.keys + job.head_strides[K], block.values + job.head_strides[V]
        key += TC_KEY_BLOCK

    cdef bint spoilt = False
    for i in range(count):
        spoilt |= job.attender.end(&panels[i], summaries + i * panel_rows * job.summary_bytes)
    if spoilt and not careful:
        summarise(band, span, summaries, True)


cdef inline void finish(const Band* band, const char* summaries) noexcept nogil:
    cdef const Job* job = band.job
    cdef Py_ssize_t row, query_stride = stride_in(&job.space, &job.arrays[OUT], job.space.ndim - 2)
    for row in range(band.rows):
        job.kernels.finish(band.data[OUT] + band.queries[row] * query_stride + band.heads[row] * job.head_strides[OUT],
                           summaries + row * job.summary_bytes, job.value_dim, job.matrices[V].columns)


cdef void attend_band(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Band band
    cdef Py_ssize_t span
    open_band(&band, job, task, worker)
    cdef char* summaries = band.scratch + job.summaries_offset
    cdef char* later = summaries + job.band_rows * job.summary_bytes
    summarise(&band, 0, summaries, False)
    for span in range(1, ceil_div(keys_seen(&band, band.rows - 1), job.span)):
        summarise(&band, span, later, False)
        job.kernels.merge(summaries, later, band.rows, job.value_dim)
    finish(&band, summaries)


cdef void attend_span(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Round* round = <Round*>context
    cdef Band band
    open_band(&band, round.job, (round.first + task) // round.job.spans, worker)
    summarise(&band, (round.first + task) % round.job.spans, round.summaries + task * round.span_bytes, False)


cdef void join_spans(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Round* round = <Round*>context
    cdef const Job* job = round.job
    cdef Band band
    cdef Py_ssize_t i, span = round.first % job.spans
    cdef char* joined = round.carried
    for i in range(round.count):
        if i == 0 or span == 0:
            open_band(&band, job, (round.first + i) // job.spans, worker)
        if span == 0:
            joined = round.summaries + i * round.span_bytes
        else:
            job.kernels.merge(joined, round.summaries + i * round.span_bytes, band.rows, job.value_dim)
        span += 1
        if span == job.spans:
            finish(&band, joined)
            span = 0
    if span:
        memmove(round.carried, joined, round.span_bytes)
