from trueno_cy._runtime.kernels cimport Target

from .loop cimport Kernel, tc_link

cdef void link_chains(Kernel* kernel, tc_link* links, Target target) noexcept
