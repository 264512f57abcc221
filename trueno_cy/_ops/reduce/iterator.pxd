from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array
from trueno_cy._array.blocks cimport Cursor, Stream
from trueno_cy._array.layout cimport Space
from trueno_cy._runtime.kernels cimport tc_convert, tc_copy_kernels

cdef enum Traversal:
    WIDE  # a lane for each output; a step is one element of each
    THIN  # several lanes for each of a few outputs; a step is several consecutive rows of them
    ROWS  # each output is a row of adjacent elements, which a kernel folds whole


# A reduction as (groups, length, width): `width` outputs are adjacent, and faster than any
# reduced axis. It is cut into strips of outputs, and each strip into runs of steps.
cdef struct Plan:
    Traversal traversal
    Py_ssize_t outputs, length, width
    int kept[NPY_MAXDIMS]  # fastest first, so the axes of the width lead
    int kept_count, width_count
    int walked[NPY_MAXDIMS]  # the reduced axes; for THIN, after those of the width
    int walked_count
    int size, vector_bytes  # of the kernel's elements and vectors
    Py_ssize_t rows_per_step
    Py_ssize_t run_length, runs  # what a kernel takes of each output at once, and how often
    Py_ssize_t span, strip_width, strips_per_span, strips  # a strip is adjacent outputs within a span
    Py_ssize_t lanes, buffer_bytes


# Computes any range of a C-ordered array that is never stored, as a fused pass does.
cdef struct Producer:
    void (*produce)(const void* context, char* scratch, Py_ssize_t first, Py_ssize_t count, char* out) noexcept nogil
    const void* context
    Py_ssize_t scratch_bytes
    double element_ns


# One array, seen through a plan.
cdef struct Source:
    Stream kept, walked
    char* end
    const Producer* producer  # or NULL, for an array in memory
    Py_ssize_t staging_bytes  # that a reader needs for it, with the producer's scratch


cdef struct Reader:
    const Source* source
    char* data  # where the first element is, or would be if all were staged
    char* end
    char* staging
    Py_ssize_t staged_first, staged_count
    Cursor kept, walked
    char* buffer


# Part of a strip, as the kernels take it. In a THIN one, `tail` elements follow the last row.
cdef struct Piece:
    Py_ssize_t first, outputs  # the strip
    Py_ssize_t begin, length  # along the reduced axes
    Py_ssize_t rows, count, tail
    char* data
    Py_ssize_t stride
    bint buffered


cdef void make_plan(Plan* plan, const Space* space, unsigned long long reduced, bint finds_index,
                    int size, int vector_bytes) noexcept nogil
cdef void open_source(Source* source, const Plan* plan, const Space* space, const Array* array,
                      char* end, tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil
cdef void open_produced(Source* source, const Plan* plan, const Space* space, int dtype, const Producer* producer,
                        tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil
cdef void start(Reader* reader, const Source* source, char* buffer, char* staging) noexcept nogil
cdef void locate(const Plan* plan, Reader* reader, Piece* piece) noexcept nogil
cdef void transfer(const Plan* plan, Reader* reader, const Piece* piece, bint inward) noexcept nogil


cdef inline Py_ssize_t aligned(Py_ssize_t count, Py_ssize_t power_of_two) noexcept nogil:
    return (count + power_of_two - 1) & -power_of_two
