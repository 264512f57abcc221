from .machine cimport Machine, Status

cdef Status unpack(Machine machine, int count) except? Status.FATAL
cdef Status begin_loop(Machine machine, int count) except? Status.FATAL
cdef bint advance(Machine machine) except -1
