cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from trueno_cy._array.arrays cimport Array
from trueno_cy._ops.reduce.driver cimport ReductionKernel
from trueno_cy._runtime.kernels cimport Target

from .passes cimport Pass
from .values cimport Node, Origin, Value

cdef enum:
    MOST_PENDING = 1000  # operations, and so the most in a pass
    MOST_PINNED_BYTES = 12 << 20  # that we keep alive where NumPy would have freed them
    LARGE_BYTES = 256 << 10  # from here on NumPy computes into a temporary operand, to spare a new array


@cython.final
cdef class Graph:
    cdef PyObject* pending[MOST_PENDING + 100]  # owned
    cdef int pending_count
    # These are emptied and never replaced. With no GIL, a dropped list may wait for the thread that made it.
    cdef list flagged
    cdef list helpers  # keeps the origins of the nodes alive
    cdef Target target
    cdef Pass current
    cdef Origin origin
    cdef int64_t epoch, serial, marks
    cdef bint has_waiting_writes, has_gathers
    cdef Py_ssize_t pinned_bytes
    cdef Py_ssize_t immediate_bytes  # up to here an operation does not wait, since a pass would not pay
    cdef double allowance  # the elements that may still be worked on, where the work may be in vain
    cdef double gain_ns
    cdef double overhead_ns  # which only makes a site rest: see `site.settle`
    cdef bint must_run  # Python would have given other last bits, or have launched more kernels
    cdef bint was_wasted  # an operation was computed, and then declined
    cdef object observer  # hears of each pass, or is None
    cdef str name

    cdef int add(self, Node node, str name) except -1
    cdef int store(self, Node node) except -1
    cdef int store_gathers(self, const Array* overlapping) except -1
    cdef int store_value(self, Value* value) except -1
    cdef int flush(self, Node spared=*) except -1
    cdef bint write(self, Node target, Node source) except -1
    cdef bint write_a_copy(self, Node target, Node source) except -1
    cdef bint send(self, Node source, Node target) except -1
    cdef bint write_later(self, Node whole, Node target, Node source) except -1
    cdef bint take_over(self, int output) noexcept
    cdef object reduce(self, Node source, ReductionKernel reduction_kernel, tuple outline, double ddof)
    cdef bint has_fatal_errors(self) except -1
    cdef int forget(self, int64_t since) except -1
    cdef int mark(self, Node node) except -1
    cdef int prune(self) except -1
    cdef object execute(self, tuple reduction=*)
    cdef object run(self, tuple reduction)
