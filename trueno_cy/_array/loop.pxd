from libc.stddef cimport ptrdiff_t

from trueno_cy._runtime.kernels cimport TC_MAX_INPUTS, tc_convert, tc_elementwise_kernel, tc_copy_kernels
from trueno_cy._runtime.tiles cimport Range

from .arrays cimport NPY_MAXDIMS, Array
from .blocks cimport Stream
from .layout cimport Space

cdef extern from "elementwise/elementwise.h" nogil:
    enum:
        TC_MAX_VECTOR_BYTES
    void tc_elementwise(const tc_elementwise_kernel* kernel, const char** inputs, unsigned uniform, char* out, ptrdiff_t count)
    void tc_elementwise_whole(const tc_elementwise_kernel* kernel, const char** inputs, const ptrdiff_t* advances, char* out,
                      ptrdiff_t count)
    void pad "tc_pad"(char* elements, ptrdiff_t count, ptrdiff_t padded, int size)

cdef extern from "chain/chain.h" nogil:
    ctypedef struct tc_link:
        int code, x, y
    struct tc_chain:
        void (*run)(const tc_link* links, char** slots, ptrdiff_t count) noexcept nogil

cdef enum:
    ONE_BLOCK = 256  # elements; a loop this short reads everything before it writes anything


# One call of an elementwise kernel. A slot holds a block of an input, a constant, or a value on the way.
cdef struct Call:
    const tc_elementwise_kernel* kernel
    int sources[TC_MAX_INPUTS]
    ptrdiff_t advances[TC_MAX_INPUTS]


# Writes some elements of an array, counted in C order, and nothing beyond them.
ctypedef void (*Gather)(const void* context, char* out, Py_ssize_t first, Py_ssize_t count) noexcept nogil


cdef struct Step:
    Call call  # with no kernel, the step converts, or else copies or fills; in a single operation, swaps bytes
    tc_convert convert
    Gather gather  # unless NULL, the step has no source. Only a loop in C order may have one.
    const void* context
    unsigned uniform  # a bit for each source that is a constant
    int target, size
    int row, dtype, result_dtype
    int readers  # of its result, with one more if that is an output
    bint is_final  # no step reads its result
    int span  # if above 1, a chain does the work of so many steps from this one on
    const tc_chain* chain
    const tc_link* links


cdef struct Kernel:
    Step* steps
    int step_count, slots
    int grain, widest  # the most elements in a step's vector, and the most bytes in an element
    double element_ns
    bint is_single  # one call, between byte swaps and casts. Each value has a slot of its own.
    # The last step runs apart, once the others' errors have been found from the inputs. Its own are just its flags.
    bint ends_in_place
    int element_flops  # of a single operation, for the profiler


cdef enum Writing:  # of an output. An input that is STAGED is copied to its slot unless it is aligned.
    STAGED  # it may overlap an input, so it is stored after all steps have run
    IN_PLACE  # it is an input, element for element, and the last step writes it: see `Kernel.ends_in_place`
    WHOLE_VECTORS  # its step may write straight into it, if the block ends with a vector
    EXACT  # its step writes no element beyond the block


cdef struct Operand:
    Array array  # a constant has no axes
    const Py_ssize_t* shifts  # of `np.roll`, or NULL
    int slot
    Writing writing
    # Set when the loop is bound:
    int size
    bint is_flat  # the elements lie one after another in the loop's order
    Py_ssize_t* strides  # these two go with the loop's `shape`
    Py_ssize_t* lags
    Stream* stream  # unless NULL, it replaces them with the operand's own merged axes
    int cursor  # which of a worker's follows the stream
    char* end


cdef struct Loop:
    const Kernel* kernel
    Space space
    Operand* operands  # the inputs, and then the outputs
    int input_count, output_count
    bint updates  # an output is also an input, so no element may be computed twice
    int wanted_errors
    int* errors  # for each step
    const Operand* mask  # an input that selects the elements whose errors count, in a single operation; or NULL
    # Set when it is bound:
    const tc_copy_kernels* copiers
    char** constants  # by slot; NULL for the others
    int ndim, stream_count
    Py_ssize_t shape[NPY_MAXDIMS]  # with merged axes, the fastest first
    bint has_long_rows, prefetches
    bint is_exact  # no block is padded to whole vectors, and the flags are read after each step
    bint is_zero_copy  # it needs no register, so a block may be of any length
    unsigned repeated  # in an exact loop, a bit for each slot that holds one element for a whole block
    Py_ssize_t block, register_bytes, worker_bytes, task_size
    double element_ns
    char* workers
    Range* ranges  # NULL unless the profiler wants tiles


cdef class Workspace:
    cdef char* memory[2]
    cdef size_t sizes[2]

    cdef char* reserve(self, int which, size_t size) except NULL
    cdef int bind(self, Loop* loop, const tc_copy_kernels* copiers) except -1
    cdef int run(self, Loop* loop) except -1


cdef bint is_flat(const Space* space, const Array* array) noexcept
cdef void produce(const void* context, char* scratch, Py_ssize_t first, Py_ssize_t count, char* out) noexcept nogil
cdef int errors_of_call(int row, int dtype, const char** inputs, unsigned uniform, const char* out, Py_ssize_t count, int flags,
                        const char* mask) noexcept nogil
