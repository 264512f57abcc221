from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

cdef extern from "quant/quant.h" nogil:
    enum:
        TC_bf16, TC_q4_k, TC_PANEL, TC_STEP, TC_ROWS_AT_ONCE, TC_MOST_ROWS, TC_LAYER_SCRATCH

    ctypedef struct tc_packed:
        char* data
        ptrdiff_t panel_bytes, rows, columns
        int format

    ctypedef struct tc_layer:
        tc_packed w
        const char* x
        ptrdiff_t x_row, rows
        int tiled, fused
        float* out
        const float* bias
        ptrdiff_t first, end
        char* scratch

    ctypedef void (*tc_layer_kernel)(const tc_layer* layer) noexcept nogil

    struct tc_quant:
        int (*encode)(const tc_packed* w, ptrdiff_t first, const float* rows, ptrdiff_t count) noexcept nogil
        void (*take)(float* out, const tc_packed* w, const int64_t* rows, ptrdiff_t count) noexcept nogil
        int (*can_fuse)() noexcept nogil
        int (*rounded_bytes)(const tc_layer* layer) noexcept nogil
        void (*round_row)(const tc_layer* layer, ptrdiff_t row, const char* x) noexcept nogil
        tc_layer_kernel times_reals, times_codes
        int strip, real_rows

    const tc_quant* tc_quant_for(int target, int dtype)


# A batch is the rows of x that are rounded together. A task is some of them times some rows of the weights.
cdef struct Product:
    const tc_quant* kernels
    tc_layer layer  # of the batch
    bint rounds
    const char* x  # as it was given, from the batch on
    Py_ssize_t x_row, rows_left, batch_rows, rounded_bytes
    double reading_ns, row_ns, rounding_ns
    int workers
    Py_ssize_t rounded_per_task, task_rows, task_columns, column_tasks


cdef Py_ssize_t plan_product(Product* job, double slowness) noexcept
cdef int run_product(Product* job, char* scratch) except -1
