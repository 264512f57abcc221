"""The one place that decides how many threads a call gets, and runs its tasks on them.

Results never depend on that decision, so it is free to follow the machine's mood.
"""

from contextvars import ContextVar

from cpython.contextvars cimport get_value
from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, threadid
from libc.math cimport ceil
from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc

from .fp_flags cimport atomic_or, set_flags, take_flags
from .sharing cimport exchange

cdef extern from "common/openmp.h" nogil:
    const bint TC_HAS_OPENMP
    int64_t tc_now_ns()
    Py_ssize_t tc_take_next(Py_ssize_t* counter)
    Py_ssize_t tc_peek(Py_ssize_t* place)
    void tc_raise_flag(Py_ssize_t* flag)
    int tc_current_core()
    void tc_move_off(int core)
    int tc_thread_limit()
    int tc_unset_thread_limit()
    int* tc_own_limit()
    uintptr_t tc_runtime_address()
    bint tc_threads_survive_fork() noexcept
    void tc_dismiss_workers() noexcept
    bint tc_workers_spin()
    void tc_at_fork(void (*before)() noexcept nogil, void (*in_child)() noexcept nogil)

cdef enum:  # nanoseconds
    WORTH_RELEASING_GIL = 1_000
    WORTH_EACH_THREAD = 250  # beyond WORTH_THREADS
    WORTH_WAKING = 100_000  # for workers that have gone to sleep
    WORTH_STARTING = 100_000  # for each worker that is started anew
    WORKERS_STAY_AWAKE = 1_000_000
    SHORTEST_TASK = 4_000
    LONGEST_TASK = 50_000  # by estimate; the slowest inputs take a thousand times as long
    STALL = 400_000
    OUTLASTS_STALL = 10_000_000
    LONGEST_BACKOFF = 2_000_000_000
    BETWEEN_SIGNAL_CHECKS = 50_000_000

cdef int TASKS_PER_WORKER = 8

HAS_OPENMP = TC_HAS_OPENMP
SURVIVE_FORK = tc_threads_survive_fork()
RUNTIME_ADDRESS = tc_runtime_address()

# These only steer the number of threads, so a caller may read one that is a moment old.
cdef int wanted = 1
cdef int unset_limit = tc_unset_thread_limit()
cdef bint can_thread = TC_HAS_OPENMP, team_is_busy = False, is_forced = False
cdef bint pool_is_suspect = False, workers_spin = tc_workers_spin()
cdef int64_t last_call_ended = 0, backoff_ends = 0, backoff_length = 0

# True in a task of another scheduler, whose other tasks have the other cores.
cdef object _alone = ContextVar("trueno_cy.alone")
alone = _alone


def set_count(int count):
    global wanted
    wanted = count if can_thread else 1
    tc_own_limit()[0] = 0


def exceeds_openmp_default():
    """Whether a limit of OpenMP's default, which `get_count` cannot notice, would matter."""
    return wanted > unset_limit


def set_limit(int limit):
    """Cap the calling thread's count. A limit that caps nothing lifts the cap."""
    tc_own_limit()[0] = max(limit, 1) if limit < wanted else 0


cpdef int get_limit() noexcept:
    return min(tc_own_limit()[0] or wanted, wanted)


def avoid_pool():
    """Keep away from OpenMP's pool, whose workers may have stayed behind in a parent process."""
    global pool_is_suspect, can_thread, wanted
    pool_is_suspect = True
    if not tc_threads_survive_fork():
        can_thread, wanted = False, 1


cpdef int get_count() noexcept:
    """Return the wanted count, within any limit that threadpoolctl or PyTorch gave OpenMP."""
    if get_value(_alone, False):
        return 1
    cdef int limit = tc_thread_limit()
    return get_limit() if limit == unset_limit else min(wanted, limit)


def force_parallel(bint on):
    """Thread every call that has the work for it, however busy the machine. Tests need this."""
    global is_forced
    is_forced = on


def is_backing_off():
    """Whether short calls run on one thread for now, because the cores were contended."""
    return tc_now_ns() < backoff_ends


cdef int workers_for(Py_ssize_t tasks, double cost_ns) noexcept:
    # All or one: libgomp ends and restarts threads whenever a team's size changes.
    if tasks < 2 or cost_ns < WORTH_THREADS:
        return 1
    cdef int count = get_count()
    cdef int64_t now = tc_now_ns()
    if cost_ns < WORTH_THREADS + WORTH_EACH_THREAD * count:
        return 1
    if is_forced:
        return count
    if pool_is_suspect and cost_ns < WORTH_STARTING * count:
        return 1
    if cost_ns < WORTH_WAKING and (not workers_spin or now - last_call_ended > WORKERS_STAY_AWAKE):
        return 1
    if cost_ns < OUTLASTS_STALL and now < backoff_ends:
        return 1
    return count


cdef Py_ssize_t items_per_task(Py_ssize_t items, double cost_ns, int workers) noexcept:
    """Cut equal items into tasks, the same number for each worker."""
    if items == 1:
        return 1
    cdef double task_ns = min(max(cost_ns / (TASKS_PER_WORKER * workers), SHORTEST_TASK), LONGEST_TASK)
    cdef double tasks = workers * ceil(cost_ns / (task_ns * workers))
    return <Py_ssize_t>ceil(items / tasks)


cdef void note_waiting(int64_t now, int64_t waited, int64_t worked) noexcept:
    """Back off to one thread if a worker had no core, as beside another spinning pool."""
    global backoff_ends, backoff_length
    if waited < STALL or waited < 2 * worked:
        return
    # One stall may be chance. Another just after a backoff is not.
    cdef bint again = now - waited - backoff_ends < 4 * waited
    backoff_length = min(8 * backoff_length if again else 2 * waited, <int64_t>LONGEST_BACKOFF)
    backoff_ends = now + backoff_length


# A worker takes the tasks of its own share first, which keeps its part of an array in its own
# cache from call to call, and then helps with the others.
cdef struct Share:
    Py_ssize_t next, end
    char apart[112]  # from the next share's cache line


cdef struct Team:
    Task task
    void* job
    Share* shares
    int size, leader_core
    int64_t deadline, leader_worked
    char apart[64]
    Py_ssize_t paused
    int flags  # the workers' floating-point flags, which the leader gets as if it had done their work


cdef void work(Team* team, int worker) noexcept nogil:
    cdef uint64_t mode = tc_enter_default_mode()
    cdef int64_t began = tc_now_ns() if worker == 0 else 0, now = began
    cdef Share* share
    cdef Py_ssize_t index
    cdef int offset
    for offset in range(team.size):
        share = &team.shares[(worker + offset) % team.size]
        while tc_peek(&share.next) < share.end and not tc_peek(&team.paused):
            index = tc_take_next(&share.next)
            if index >= share.end:
                break
            team.task(team.job, index, worker)
            if worker == 0:
                now = tc_now_ns()
                if now > team.deadline:
                    tc_raise_flag(&team.paused)
    if worker == 0:
        team.leader_worked = now - began
    tc_restore_mode(mode)


cdef void hand_in_flags(Team* team) noexcept nogil:
    cdef int flags = take_flags()
    if flags:
        atomic_or(&team.flags, flags)


cdef void work_together(Team* team) noexcept nogil:
    team.leader_core = tc_current_core()
    team.flags = 0
    with parallel(num_threads=team.size):
        if threadid():
            tc_move_off(team.leader_core)
            take_flags()
        work(team, threadid())
        if threadid():
            hand_in_flags(team)
    set_flags(team.flags)


cdef void work_with_new_threads(Team* team) noexcept nogil:
    # libgomp starts the threads of a nested region anew, and leaves its pool alone.
    with parallel(num_threads=1):
        work_together(team)


cdef int run_until_paused(Team* team) except -1:
    global last_call_ended
    cdef int64_t began = tc_now_ns()
    team.paused = 0
    team.deadline = began + BETWEEN_SIGNAL_CHECKS
    # A second team would only fight the first for the same cores.
    if team.size == 1 or exchange(&team_is_busy, True):
        with nogil:
            work(team, 0)
        last_call_ended = tc_now_ns()
        return 0
    cdef int64_t ended
    with nogil:
        if pool_is_suspect:
            work_with_new_threads(team)
        else:
            work_together(team)
        ended = tc_now_ns()
    last_call_ended = ended
    note_waiting(ended, ended - began - team.leader_worked, team.leader_worked)
    exchange(&team_is_busy, False)
    return 0


cdef void work_briefly(Task task, void* job, Py_ssize_t tasks) noexcept nogil:
    cdef uint64_t mode = tc_enter_default_mode()
    cdef Py_ssize_t index
    for index in range(tasks):
        task(job, index, 0)
    tc_restore_mode(mode)


cdef int run_tasks(Task task, void* job, Py_ssize_t tasks, double cost_ns, int workers) except -1:
    """Run every task once, without the GIL, pausing now and then for Python's signals."""
    if cost_ns < WORTH_RELEASING_GIL:
        work_briefly(task, job, tasks)
        return 0
    if cost_ns < WORTH_THREADS and workers == 1:
        with nogil:
            work_briefly(task, job, tasks)
        return 0

    cdef Py_ssize_t index
    cdef Team team
    team.task, team.job, team.size = task, job, workers
    team.shares = <Share*>malloc(workers * sizeof(Share))
    if team.shares == NULL:
        raise MemoryError
    for index in range(workers):
        team.shares[index].next = tasks * index // workers
        team.shares[index].end = tasks * (index + 1) // workers
    try:
        run_until_paused(&team)
        while team.paused:
            PyErr_CheckSignals()
            run_until_paused(&team)
    finally:
        free(team.shares)
    return 0


cdef void before_fork() noexcept nogil:
    # A child would wait for ever on workers that it did not inherit.
    if tc_threads_survive_fork() and not pool_is_suspect:
        tc_dismiss_workers()


cdef void in_forked_child() noexcept nogil:
    global team_is_busy, can_thread, wanted
    team_is_busy = False
    if not tc_threads_survive_fork():
        can_thread, wanted = False, 1


tc_at_fork(before_fork, in_forked_child)
