from trueno_cy._array.arrays cimport Array
from trueno_cy._runtime.kernels cimport Target

cdef bint multiply_at_once(Target target, const Array* factors, char* out) noexcept
