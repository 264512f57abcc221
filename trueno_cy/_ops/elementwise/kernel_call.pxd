from trueno_cy._array cimport loop as engine
from trueno_cy._array.fp_errors cimport take_flags
from trueno_cy._runtime.kernels cimport tc_kernels


cdef inline int call_kernel(const tc_kernels* kernels, int row, int dtype, const char** inputs, unsigned uniform, char* out,
                            Py_ssize_t count, int wanted) noexcept nogil:
    """Run a kernel on contiguous elements, in the default floating-point mode. Return its `wanted` errors."""
    if wanted:
        take_flags()
    engine.tc_elementwise(&kernels.elementwise[dtype][row], inputs, uniform, out, count)
    cdef int flags = take_flags() & wanted if wanted else 0
    return engine.errors_of_call(row, dtype, inputs, uniform, out, count, flags, NULL) if flags else 0
