// The thread's floating-point exception flags, numbered as NumPy's NPY_FPE_* bits are.
#pragma once
#include <stdint.h>

enum { TC_DIVIDE = 1, TC_OVERFLOW = 2, TC_UNDERFLOW = 4, TC_INVALID = 8, TC_ALL_ERRORS = 15 };

// Both architectures keep "invalid" in bit 0, and the other three in NumPy's order further up.
#if defined(__x86_64__)
#include <xmmintrin.h>
#define TC_FLAGS_SHIFT 2
static inline uint64_t tc_read_status(void) { return _mm_getcsr(); }
static inline void tc_write_status(uint64_t status) { _mm_setcsr((unsigned)status); }
#elif defined(__aarch64__)
#define TC_FLAGS_SHIFT 1
static inline uint64_t tc_read_status(void) { uint64_t status; __asm__ volatile("mrs %0, fpsr" : "=r"(status)); return status; }
static inline void tc_write_status(uint64_t status) { __asm__ volatile("msr fpsr, %0" : : "r"(status)); }
#else
#include <fenv.h>
#define TC_FLAGS_SHIFT 1
static const int tc_fenv_flags[] = {FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW};
static inline uint64_t tc_read_status(void) {
    uint64_t status = 0;
    for (int i = 0; i < 4; i++) status |= (uint64_t)!!fetestexcept(tc_fenv_flags[i]) << i;
    return status;
}
static inline void tc_write_status(uint64_t status) {
    for (int i = 0; i < 4; i++) status >> i & 1 ? feraiseexcept(tc_fenv_flags[i]) : feclearexcept(tc_fenv_flags[i]);
}
#endif

static inline uint64_t tc_status_of(int flags) { return (uint64_t)((flags & 7) << TC_FLAGS_SHIFT | flags >> 3); }

// Return the flags and clear them. Only the write is slow, and it is rarely needed.
static inline int tc_take_flags(void) {
    uint64_t status = tc_read_status(), all = tc_status_of(TC_ALL_ERRORS);
    if (__builtin_expect(!(status & all), 1)) return 0;
    tc_write_status(status & ~all);
    return (int)((status >> TC_FLAGS_SHIFT & 7) | (status & 1) << 3);
}

static inline void tc_set_flags(int flags) {
    uint64_t status = tc_read_status(), raised = status | tc_status_of(flags);
    if (raised != status) tc_write_status(raised);
}
