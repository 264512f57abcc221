// What threads.pyx needs from OpenMP, with stand-ins for a build without it.
#pragma once
#include "platform.h"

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
static inline void tc_dismiss_workers(void) {}
static inline int tc_workers_spin(void) { return kmp_get_blocktime() > 0; }  // not on Apple's CPUs
// GNU's runtime, if the process has it too, could answer to the usual name, and would always say 0.
extern int __kmpc_bound_thread_num(void *location);
#define omp_get_thread_num() __kmpc_bound_thread_num(NULL)
#else
#ifdef __ELF__
extern int kmp_get_blocktime(void) __attribute__((weak));
static inline int tc_threads_survive_fork(void) { return !kmp_get_blocktime; }
#else
static inline int tc_threads_survive_fork(void) { return 1; }
#endif
// Ends the calling thread's idle workers; the next parallel region starts new ones.
static inline void tc_dismiss_workers(void) { omp_pause_resource_all(omp_pause_soft); }
static inline int tc_workers_spin(void) { return TC_GNU_WORKERS_SPIN; }
#endif
// An address inside the runtime that this module is bound to; a process may hold several.
#define tc_runtime_address() ((uintptr_t)omp_get_max_threads)
#else
#define TC_HAS_OPENMP 0
static inline int tc_thread_limit(void) { return 1; }
static inline int tc_threads_survive_fork(void) { return 0; }
static inline void tc_dismiss_workers(void) {}
static inline int tc_workers_spin(void) { return 0; }
#define tc_runtime_address() ((uintptr_t)0)
#endif

// The calling thread's own cap on our threads, or 0.
static inline int *tc_own_limit(void) {
    static _Thread_local int limit;
    return &limit;
}

static inline void *tc_report_limit(void *limit) { *(int *)limit = tc_thread_limit(); return NULL; }

// OpenMP keeps the limit per thread, so a new thread shows what it is when nobody has set it.
static inline int tc_unset_thread_limit(void) {
    int limit = tc_thread_limit();
    pthread_t thread;
    if (pthread_create(&thread, NULL, tc_report_limit, &limit) == 0) pthread_join(thread, NULL);
    return limit;
}
