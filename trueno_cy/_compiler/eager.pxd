from .body cimport Instruction
from .calls cimport Arguments
from .machine cimport Machine

cdef int count_operands(const Instruction* instruction) noexcept
cdef Arguments arguments_of(Machine machine, const Instruction* instruction) noexcept
cdef tuple as_call(Machine machine, const Instruction* instruction)
cdef int perform(Machine machine, const Instruction* instruction, substitute) except -1
