from trueno_cy._array.loop cimport Kernel, tc_link
from trueno_cy._runtime.kernels cimport Target

cdef void link_chains(Kernel* kernel, tc_link* links, Target target) noexcept
