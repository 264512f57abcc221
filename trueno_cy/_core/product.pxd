from .arrays cimport Array
from .kernels cimport Target

cdef bint multiply_at_once(Target target, const Array* factors, char* out) noexcept
