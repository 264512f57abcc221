from .body cimport Instruction
from .machine cimport Machine
from .scopes cimport Scope

cdef object enter_helper(Machine machine, const Scope* caller, const Instruction* instruction, function, bint is_model, Scope* scope)
