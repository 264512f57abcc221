from libc.stddef cimport ptrdiff_t

cdef extern from "reduce/reduce.h" nogil:
    enum:
        TC_RUN, TC_STEP_BYTES, TC_ROW_LEVELS, TC_LONGEST_ROW, TC_FIELDS, TC_PARAMETERS, TC_DONE, TC_READS_SECOND, TC_WRITES_SECOND

    ctypedef struct tc_stage_operands:
        const char* x
        char* second
        ptrdiff_t x_stride, second_stride, rows, count
        char* state
        const char* parameters
        ptrdiff_t spacing, first_index, index_step
        bint fresh
        const char* x_tail
        char* second_tail

    ctypedef struct tc_stage:
        void (*down)(const tc_stage_operands* operands) noexcept nogil
        void (*subtree)(const tc_stage_operands* operands) noexcept nogil
        void (*along)(const tc_stage_operands* operands) noexcept nogil
        void (*merge)(char* state, const char* later, ptrdiff_t spacing, ptrdiff_t count,
                      ptrdiff_t offset) noexcept nogil
        int fields, parameters, second

    ctypedef struct tc_strip:
        int stage
        ptrdiff_t count, length
        double ddof
        char* state
        char* parameters
        ptrdiff_t spacing, prefix
        bint degenerate

    ctypedef enum tc_stage_name:
        TC_STAGE_sum, TC_STAGE_stored_exponentials
    ctypedef tc_stage_name (*tc_reduction_kernel)(tc_strip* strip) noexcept nogil

    ctypedef struct tc_named_kernel:
        const char* name
        tc_reduction_kernel run

    struct tc_reduce:
        const tc_named_kernel* reduction_kernels
        int vector_bytes
        const tc_stage* stages

    const tc_reduce* tc_reduce_for(int target, int dtype)
