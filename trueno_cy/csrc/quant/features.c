// Which byte dot products this CPU has. Compiled with baseline flags, and asked only on a supported target.
#include "quant.h"

#ifdef __x86_64__
#include <cpuid.h>

int tc_has_avx512_vnni(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && c & bit_AVX512VNNI;
}

int tc_has_avx_vnni(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & 1u << 4;
}
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

int tc_has_neon_dot(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
int tc_has_neon_dot(void) { return 1; }
#elif defined(__aarch64__)
int tc_has_neon_dot(void) { return 0; }
#endif
