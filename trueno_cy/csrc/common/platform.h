// All that the C code needs to know of the operating system, and of whether Python has a GIL.
#pragma once
#include <Python.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#ifdef _WIN32
// Declared here, since the macros of windows.h would take names such as `near` and `OUT`.
union _LARGE_INTEGER;
__declspec(dllimport) int QueryPerformanceCounter(union _LARGE_INTEGER *ticks);
__declspec(dllimport) int QueryPerformanceFrequency(union _LARGE_INTEGER *ticks_per_second);

static inline int64_t tc_now_ns(void) {
    int64_t ticks, rate;
    QueryPerformanceCounter((union _LARGE_INTEGER *)&ticks);
    QueryPerformanceFrequency((union _LARGE_INTEGER *)&rate);
    return ticks / rate * 1000000000 + ticks % rate * 1000000000 / rate;
}

static inline void tc_at_fork(void (*before)(void), void (*in_child)(void)) { (void)before, (void)in_child; }
#else
#include <sys/mman.h>

static inline int64_t tc_now_ns(void) {
    struct timespec now;
#ifdef __APPLE__
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);  // the usual clock counts whole microseconds there
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void tc_at_fork(void (*before)(void), void (*in_child)(void)) { pthread_atfork(before, NULL, in_child); }
#endif

// Lets the system take a block's pages if it runs short. Writing to a page takes the offer back.
static inline void tc_offer_pages(void *block, size_t size) {
#ifdef MADV_FREE
    const uintptr_t huge_page = 2 << 20;  // offering part of one would split it
    uintptr_t first = ((uintptr_t)block + huge_page - 1) & -huge_page, end = ((uintptr_t)block + size) & -huge_page;
    if (first < end) madvise((void *)first, end - first, MADV_FREE);
#else
    (void)block, (void)size;
#endif
}

#ifdef __linux__
#include <sched.h>
#define tc_current_core sched_getcpu

// Linux, above all in a virtual machine, may wake a thread on its waker's core again and again while
// another core idles. Once moved, it tends to wake where it last ran.
static inline void tc_move_off(int core) {
    cpu_set_t allowed, others;
    if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed)) return;
    others = allowed;
    CPU_CLR(core, &others);
    if (CPU_COUNT(&others) && !sched_setaffinity(0, sizeof others, &others)) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
static inline int tc_current_core(void) { return -1; }
static inline void tc_move_off(int core) { (void)core; }
#endif

// GNU's OpenMP has its workers spin between calls on Linux alone.
#ifdef __linux__
#define TC_GNU_WORKERS_SPIN 1
#else
#define TC_GNU_WORKERS_SPIN 0
#endif

// What `sharing.pxd` declares. With a GIL, these cost no more than the plain operations.
#ifdef Py_GIL_DISABLED
#define TC_HAS_GIL 0
#define tc_exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL)
#define tc_increment(counter) __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED)
#define tc_publish() __atomic_thread_fence(__ATOMIC_RELEASE)
// The count of another thread's object has two parts, which cannot be read at one moment.
static inline Py_ssize_t tc_references(PyObject *held) { return _Py_IsOwnedByCurrentThread(held) ? Py_REFCNT(held) : INT32_MAX; }
#else
#define TC_HAS_GIL 1
#define tc_exchange(place, value) ({ __typeof__(*(place)) old = *(place); *(place) = (value); old; })
#define tc_increment(counter) (++*(counter))
#define tc_publish() ((void)0)
static inline Py_ssize_t tc_references(PyObject *held) { return Py_REFCNT(held); }
#endif

static inline PyObject *tc_take_spare(PyObject **place) {
    PyObject *spare = tc_exchange(place, NULL);
    return spare ? spare : Py_NewRef(Py_None);
}

static inline void tc_leave_spare(PyObject **place, PyObject *spare) { Py_XDECREF(tc_exchange(place, Py_NewRef(spare))); }
