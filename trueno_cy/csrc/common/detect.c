// Which targets this machine can run. Compiled with baseline flags.
#include <string.h>

#include "kernels.h"

extern const tc_kernels tc_kernels_scalar, tc_kernels_sse2, tc_kernels_avx2, tc_kernels_avx512,
    tc_kernels_neon;

int tc_reciprocal_is_infinite;

#ifdef __x86_64__
#include <cpuid.h>

static int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The CPU must have the instructions, and the system must save their registers.
static inline int supports(unsigned extended_features, unsigned saved_registers) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if (!has_all(a, saved_registers)) return 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && has_all(b, extended_features);
}

#endif

const tc_kernels *tc_kernels_for(const char *target) {
    if (!strcmp(target, "scalar")) return &tc_kernels_scalar;
#ifndef TC_WITHOUT_sse2
    if (!strcmp(target, "sse2")) return &tc_kernels_sse2;
#endif
#ifndef TC_WITHOUT_avx2
    if (!strcmp(target, "avx2") && supports(bit_AVX2, 0x06)) return &tc_kernels_avx2;
#endif
#ifndef TC_WITHOUT_avx512
    const unsigned avx512 = bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    if (!strcmp(target, "avx512") && supports(avx512, 0xE6)) return &tc_kernels_avx512;
#endif
#ifndef TC_WITHOUT_neon
    if (!strcmp(target, "neon")) return &tc_kernels_neon;
#endif
    return NULL;
}
