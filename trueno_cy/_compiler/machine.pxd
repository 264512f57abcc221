cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from .body cimport Body
from .graph cimport Graph
from .scopes cimport Namespace, Scope
from .site cimport Site
from .values cimport Value, clear, move

# What came of an attempt to do an instruction without running any of the program's code.
cdef enum Status:
    DECLINED  # nothing has changed
    DONE
    WROTE  # to an array that the program can see
    RESTART  # from the checkpoint, since a helper could not be inlined after all
    FATAL  # NumPy would raise about some work since the checkpoint


# An operation on other libraries' arrays that waits to be fused.
cdef class Deferred:
    cdef bint is_on_device


# The operations on device arrays since the last commit, which `device_batch` keeps.
cdef class DeviceWork:
    cdef bint has_writes

    cdef object defer(self, object function, tuple arguments, dict keywords, tuple origin, bint may_write)
    cdef object compute(self, list deferred, bint is_observed)


@cython.final
cdef class Machine:
    cdef Graph graph
    cdef Namespace names
    cdef Value* values  # the frame's variables, and then the stack
    cdef Value* bottom
    cdef Value* top  # the first empty one
    cdef Py_ssize_t capacity
    cdef int budget  # of instructions in inlined helpers
    cdef bint has_deferred, on_gpu, is_fused, is_eager
    cdef bint blames_model  # for the restart under way, so the helpers around it may be tried again
    cdef bint in_loop_header, in_loop_nest  # where the machine must be able to leave the whole loop to Python
    cdef DeviceWork device_work  # or None
    cdef Site site
    cdef int regions
    cdef Machine next_idle

    # The checkpoint.
    cdef Value* saved
    cdef int saved_count, saved_pc, saved_regions
    cdef Site saved_site
    cdef int64_t saved_serial


cdef inline bint may_commit(Machine machine, const Scope* scope) noexcept:
    return not (scope.depth or machine.in_loop_header or machine.in_loop_nest)


cdef inline void drop(Machine machine, int count) noexcept:
    while count:
        machine.top, count = machine.top - 1, count - 1
        clear(machine.top)


cdef inline void replace(Machine machine, int count, Value* result) noexcept:
    drop(machine, count)
    move(machine.top, result)
    machine.top += 1


cdef int make_room(Machine machine, Body body) except -1
cdef int point_at(Machine machine, int pc) except -1
cdef int compute_deferred(Machine machine) except -1
cdef bint commit(Machine machine) except -1
cdef void forget_checkpoint(Machine machine) noexcept
cdef void set_checkpoint(Machine machine, int pc) noexcept
cdef int abandon(Machine machine) except -1
cdef int restore_checkpoint(Machine machine) except -1
cdef Py_ssize_t other_references(Machine machine, PyObject* held) noexcept
cdef void read_backend(Machine machine) noexcept
