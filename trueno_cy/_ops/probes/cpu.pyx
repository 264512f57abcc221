"""Bare loops on every thread, whose speed is the CPU's limit.

Each returns its work, and the nanoseconds from the first thread's start to the last one's end.
Waking the threads is left out, since on a busy machine that takes longer than the work.
"""

import numpy as np

from libc.stdint cimport int64_t

from trueno_cy._ops.hash.cpu cimport TC_HASH_STEP, tc_hash, tc_hash_for
from trueno_cy._runtime.kernels cimport TC_uint64, Target
from trueno_cy._runtime.threads cimport run_tasks
from trueno_cy._runtime.tiles cimport tc_now_ns

from trueno_cy._runtime.threads import get_count

cdef double LONG_NS = 1e6  # an estimate that gets a call its threads


cdef struct Job:
    const tc_hash* kernel
    int64_t repeats
    char* data  # NULL for multiply-adds
    Py_ssize_t share
    bint writes
    int64_t* results  # each task's start, end and work


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t _, work = 0, began = tc_now_ns()
    if job.data == NULL:
        work = job.kernel.multiply_add(job.repeats)
    else:
        for _ in range(job.repeats):
            job.kernel.sweep(job.data + task * job.share, job.share, job.writes)
            work += job.share * (1 + job.writes)
    job.results[3 * task], job.results[3 * task + 1], job.results[3 * task + 2] = began, tc_now_ns(), work


cdef tuple run(Job* job, Target target, int64_t repeats, int workers):
    results = np.zeros((workers, 3), np.int64)
    cdef int64_t[:, ::1] view = results
    job.kernel, job.repeats, job.results = tc_hash_for(target.index, TC_uint64), repeats, &view[0, 0]
    run_tasks(run_task, job, workers, LONG_NS, workers)
    starts, ends, work = results.T.tolist()
    return sum(work), max(ends) - min(starts)


def multiply_add(Target target not None, int64_t repeats):
    """The work is in float64 flops."""
    cdef Job job
    job.data = NULL
    return run(&job, target, repeats, get_count())


def sweep(Target target not None, unsigned char[::1] memory not None, bint writes, int64_t repeats):
    """The work is the bytes that were read and written."""
    cdef int workers = min(<Py_ssize_t>get_count(), memory.shape[0] // TC_HASH_STEP)
    cdef Job job
    if workers == 0:
        raise ValueError(f"memory must have at least {TC_HASH_STEP} bytes")
    job.data, job.writes = <char*>&memory[0], writes
    job.share = memory.shape[0] // workers // TC_HASH_STEP * TC_HASH_STEP
    return run(&job, target, repeats, workers)
