from libc.stdint cimport uint64_t

cdef extern from "common/float_mode.h" nogil:
    uint64_t tc_enter_default_mode()
    void tc_restore_mode(uint64_t mode)

cdef enum:
    WORTH_THREADS = 4_000  # nanoseconds, for workers that still spin from the last call

# `worker` is below the count that was passed to run_tasks, and no two tasks hold it at once.
ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil

cdef int workers_for(Py_ssize_t tasks, double cost_ns) noexcept
cdef Py_ssize_t items_per_task(Py_ssize_t items, double cost_ns, int workers) noexcept
cdef int run_tasks(Task task, void* job, Py_ssize_t tasks, double cost_ns, int workers) except -1


cdef inline Py_ssize_t ceil_div(Py_ssize_t count, Py_ssize_t part) noexcept nogil:
    return 1 if count <= part else (count - 1) // part + 1
