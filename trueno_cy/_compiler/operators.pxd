from .body cimport Instruction
from .calls cimport Function
from .machine cimport Machine, Status
from .scopes cimport Scope
from .values cimport Value

cdef object python_operator(int operator, bint in_place)
cdef bint is_temporary(Machine machine, Value* value, Py_ssize_t least_bytes) noexcept
cdef Status operate(Machine machine, const Scope* scope, const Instruction* instruction) except? Status.FATAL
cdef Status get_item(Machine machine, const Instruction* instruction) except? Status.FATAL
cdef Status set_item(Machine machine, const Scope* scope, const Instruction* instruction) except? Status.FATAL
cdef bint get_array_attribute(Machine machine, name, Value* result) except -1
