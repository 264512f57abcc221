from libc.stddef cimport ptrdiff_t

cdef extern from "common/kernels.h" nogil:
    enum:
        TC_bool, TC_int8, TC_uint8, TC_int16, TC_uint16, TC_int32, TC_uint32, TC_int64, TC_uint64
        TC_float16, TC_float32, TC_float64, TC_complex64, TC_complex128, TC_DTYPES
        TC_LARGEST_SIZE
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

    ctypedef struct tc_kernels:
        const tc_elementwise_kernel* elementwise[TC_DTYPES]
        const tc_copy_kernels* copiers
        int target


cdef class Target:
    cdef const tc_kernels* kernels
    cdef int index  # for a family's accessor
    cdef readonly str name
    cdef readonly bint is_gpu
    cdef double slowness


cdef Target current_target()
cdef bint gpu_is_chosen() except -1
