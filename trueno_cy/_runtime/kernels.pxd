from libc.stddef cimport ptrdiff_t

cdef extern from "common/kernels.h" nogil:
    enum:
        TC_bool, TC_int8, TC_uint8, TC_int16, TC_uint16, TC_int32, TC_uint32, TC_int64, TC_uint64
        TC_float16, TC_float32, TC_float64, TC_DTYPES
        TC_MAX_INPUTS

    ctypedef struct tc_elementwise_kernel:
        int width

    ctypedef struct tc_patch:
        char* data
        ptrdiff_t rows, row_stride, columns, stride
        const ptrdiff_t* offsets

    ctypedef void (*tc_convert)(char* to, const char* source, ptrdiff_t count) noexcept nogil

    ctypedef struct tc_copy_kernels:
        void (*gather)(char* packed, const tc_patch* source, int size) noexcept nogil
        void (*scatter)(const char* packed, const tc_patch* to, int size) noexcept nogil
        void (*swap_bytes)(char* to, const char* source, ptrdiff_t count, int size) noexcept nogil
        void (*transpose)(char* to, ptrdiff_t to_stride, const char* source, ptrdiff_t source_stride,
                          ptrdiff_t rows, ptrdiff_t columns, int size) noexcept nogil
        tc_convert convert[TC_DTYPES][TC_DTYPES]

    enum:
        TC_RUN, TC_STEP_BYTES, TC_LONGEST_ROW, TC_FIELDS, TC_PARAMETERS, TC_DONE, TC_READS_SECOND, TC_WRITES_SECOND
        TC_SCAN_BLOCK, TC_SCAN_COLUMNS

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
        pass
    ctypedef tc_stage_name (*tc_reduction_kernel)(tc_strip* strip) noexcept nogil

    ctypedef struct tc_named_kernel:
        const char* name
        tc_reduction_kernel run

    ctypedef struct tc_reducers:
        const tc_named_kernel* reduction_kernels
        int vector_bytes
        const tc_stage* stages

    ctypedef struct tc_scanner:
        void (*start)(char* carry, ptrdiff_t count) noexcept nogil
        void (*advance)(char* carry, const char* totals, ptrdiff_t count) noexcept nogil
        void (*total)(const char* x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                      char* totals) noexcept nogil
        void (*scan)(const char* x, char* out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                     ptrdiff_t stride, char* carry) noexcept nogil

    ctypedef struct tc_kernels:
        const tc_elementwise_kernel* elementwise[TC_DTYPES]
        const tc_reducers* reducers[TC_DTYPES]
        const tc_scanner* scanners[TC_DTYPES]
        const tc_copy_kernels* copiers
        # Each family's module declares its struct, and casts.
        const void* attention[TC_DTYPES]
        const void* chain[TC_DTYPES]
        const void* convolve[TC_DTYPES]
        const void* distance[TC_DTYPES]
        const void* eigen[TC_DTYPES]
        const void* hash[TC_DTYPES]
        const void* layer_norm[TC_DTYPES]
        const void* matmul[TC_DTYPES]
        const void* quant[TC_DTYPES]
        const void* rope[TC_DTYPES]
        const void* arg_reduce[TC_DTYPES]


cdef class Target:
    cdef const tc_kernels* kernels
    cdef readonly str name
    cdef readonly bint is_gpu
    cdef double slowness


cdef Target current_target()
cdef bint gpu_is_chosen() except -1
