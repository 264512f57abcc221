# NumPy's floating-point errors, for kernels that run on any thread. All are NPY_FPE_* bits.
#
# A *flag* is the hardware's. Every elementwise kernel and conversion sets the flag of each error
# that NumPy would report, and may set others. An *error* is what NumPy reports for those values.
#
# A pass over blocks, fused or not, goes like this:
#
#   with the GIL     wanted = errors_not_ignored(), or errors_acted_on() for a silent function
#   each task        take_flags(), to drop those of earlier work
#   each block       run the kernels; suspected = take_flags() & wanted
#   if suspected     errors_of(...) for each step, with that step's inputs and output intact:
#                    a step whose output replaced an input must run again, into a spare block.
#                    A step need not be asked about errors that it has already shown.
#   with the GIL     report(name, errors) for each step, in order
from libc.stddef cimport ptrdiff_t

from trueno_cy._runtime.fp_flags cimport *

# The errors that a kernel can give at all, and whether its flags among those are exactly its errors.
cdef int possible_errors(int row, int dtype) noexcept nogil
cdef bint has_exact_flags(int row, int dtype) noexcept nogil

# Those of the `suspected` errors that NumPy reports for these elements, or for the ones that `mask`
# selects. The other arguments are those of `tc_elementwise`. This leaves the flags clear.
cdef int errors_of(int row, int dtype, const char** inputs, unsigned uniform, const char* out, ptrdiff_t count,
                   int suspected, const char* mask=*) noexcept nogil

# The flags of a conversion for which this holds are exactly its errors, and the others have none.
# NumPy's name for it is "cast".
cdef bint narrows(int source, int to) noexcept nogil

# What `np.errstate` does not ignore, and what it does more about than to warn.
cpdef int errors_not_ignored() except -1
cpdef int errors_acted_on() except -1

# Warn at the innermost Python frame, raise or call, as `np.errstate` says.
cpdef int report(str name, int errors) except -1
