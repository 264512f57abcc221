// What threads.pyx needs from OpenMP and the system, with stand-ins for a build without OpenMP.
#pragma once
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

static inline int64_t tc_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#if defined(__linux__) && defined(_GNU_SOURCE)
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

#define tc_take_next(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#define tc_peek(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define tc_raise_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)

#ifdef _OPENMP
#include <omp.h>
#define TC_HAS_OPENMP 1
#define tc_thread_limit omp_get_max_threads
// LLVM's runtime can hang in a forked child, whether or not it was paused. It also stands in for GNU's
// in some environments, so the compiler alone does not tell which one runs.
#ifdef KMP_VERSION_MAJOR
static inline int tc_threads_survive_fork(void) { return 0; }
#else
extern int kmp_get_blocktime(void) __attribute__((weak));
static inline int tc_threads_survive_fork(void) { return !kmp_get_blocktime; }
#endif
// Ends the calling thread's idle workers; the next parallel region starts new ones.
static inline void tc_dismiss_workers(void) { omp_pause_resource_all(omp_pause_soft); }
// An address inside the runtime that this module is bound to; a process may hold several.
#define tc_runtime_address() ((uintptr_t)omp_get_max_threads)
#else
#define TC_HAS_OPENMP 0
static inline int tc_thread_limit(void) { return 1; }
static inline int tc_threads_survive_fork(void) { return 0; }
static inline void tc_dismiss_workers(void) {}
#define tc_runtime_address() ((uintptr_t)0)
#endif

// The calling thread's own cap on our threads, or 0.
static inline int *tc_own_limit(void) {
    static _Thread_local int limit;
    return &limit;
}

static void *tc_report_limit(void *limit) { *(int *)limit = tc_thread_limit(); return NULL; }

// OpenMP keeps the limit per thread, so a new thread shows what it is when nobody has set it.
static inline int tc_unset_thread_limit(void) {
    int limit = tc_thread_limit();
    pthread_t thread;
    if (pthread_create(&thread, NULL, tc_report_limit, &limit) == 0) pthread_join(thread, NULL);
    return limit;
}
