from libc.stddef cimport ptrdiff_t

from trueno_cy._array.arrays cimport Array
from trueno_cy._array.layout cimport Space
from trueno_cy._array.patches cimport Matrix
from trueno_cy._array.scratch cimport Scratch
from trueno_cy._runtime.kernels cimport Target, tc_convert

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


cdef Py_ssize_t keys_in_span(Py_ssize_t rows, Py_ssize_t keys) noexcept
cdef int open_matrices(Job* job, Target target) except -1
cdef object reserve_scratch(Job* job)
cdef int choose_kernels(Job* job, Target target) except -1
cdef void cut_into_bands(Job* job, double slowness) noexcept


cdef inline Py_ssize_t length_at(const Array* array, int from_end) noexcept nogil:
    return array.shape[array.ndim - from_end] if from_end <= array.ndim else 1
