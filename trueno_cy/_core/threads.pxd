from libc.stdint cimport uint64_t

cdef extern from "host/float_mode.h" nogil:
    uint64_t tc_enter_default_mode()
    void tc_restore_mode(uint64_t mode)

# `worker` is below the count that was passed to run_tasks, and no two tasks hold it at once.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil

cdef int workers_for(Py_ssize_t tasks, double cost_ns) noexcept
cdef int run_tasks(Task task, void* job, Py_ssize_t tasks, double cost_ns, int workers) except -1
