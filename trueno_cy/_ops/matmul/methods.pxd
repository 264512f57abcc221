from .matrices cimport View
from .parts cimport Bench, Block, Plan

cdef bint multiply_tiny(Plan* plan, const View* a, const View* b, const View* c, bint in_lanes) noexcept nogil
cdef void multiply_block(const Plan* plan, Bench* bench, const Block* block) noexcept nogil
cdef void multiply_stack(const Plan* plan, Bench* bench, const Block* first, Py_ssize_t count,
                         const Py_ssize_t* steps) noexcept nogil
