// Kernels need round-to-nearest, working subnormals and no traps, whatever another library set
// for the thread. The thread gets its own mode back afterwards, and keeps the exception flags.
#pragma once
#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#define TC_MODE_BITS 0xFFC0u
#define TC_DEFAULT_MODE 0x1F80u
static inline uint64_t tc_read_mode(void) { return _mm_getcsr(); }
static inline void tc_write_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__)
#define TC_MODE_BITS 0x03C09F07u
#define TC_DEFAULT_MODE 0u
static inline uint64_t tc_read_mode(void) { uint64_t mode; __asm__ volatile("mrs %0, fpcr" : "=r"(mode)); return mode; }
static inline void tc_write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#define TC_MODE_BITS 0u
#define TC_DEFAULT_MODE 0u
static inline uint64_t tc_read_mode(void) { return 0; }
static inline void tc_write_mode(uint64_t mode) { (void)mode; }
#endif

static inline uint64_t tc_enter_default_mode(void) {
    uint64_t mode = tc_read_mode();
    if ((mode & TC_MODE_BITS) != TC_DEFAULT_MODE) tc_write_mode((mode & ~(uint64_t)TC_MODE_BITS) | TC_DEFAULT_MODE);
    return mode;
}

static inline void tc_restore_mode(uint64_t mode) {
    if ((mode & TC_MODE_BITS) != TC_DEFAULT_MODE) tc_write_mode((tc_read_mode() & ~(uint64_t)TC_MODE_BITS) | (mode & TC_MODE_BITS));
}
