// Operations that order signed integers, for sorting and selection.
#pragma once
#include "simd.h"

// Leaves the lesser of each pair of lanes in `low`, and the greater in `high`.
TC_INLINE void n_order(ni *low, ni *high) {
    const ni a = *low, b = *high;
#if defined(TC_TARGET_avx512)
    *low = (ni)ZMM_INT(min)((__m512i)a, (__m512i)b), *high = (ni)ZMM_INT(max)((__m512i)a, (__m512i)b);
#elif defined(TC_TARGET_avx2) && TC_BITS == 32
    *low = (ni)_mm256_min_epi32((__m256i)a, (__m256i)b), *high = (ni)_mm256_max_epi32((__m256i)a, (__m256i)b);
#elif defined(TC_TARGET_neon) && TC_BITS == 32
    *low = (ni)vminq_s32((int32x4_t)a, (int32x4_t)b), *high = (ni)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#else
    const ni change = n_select_int(n_lt_signed(b, a), a ^ b, n_splat_int(0));
    *low = a ^ change, *high = b ^ change;
#endif
}

// n_split puts the chosen lanes first, in order, and the others last, in reverse order. n_chosen counts the former.
// Where registers are narrow a plain loop is as quick, so those targets have neither.
#if defined(TC_TARGET_avx512)
#define NATIVE_SPLITS 1
TC_INLINE int n_chosen(nm chosen) { return __builtin_popcount(chosen); }

#define AT(i) (NATIVE_LANES - 1 - i)
TC_INLINE ni n_split(nm chosen, ni x) {
    // On Zen, the form that zeroes the other lanes waits for its destination.
    const __m512i others = ZMM_INT(mask_compress)((__m512i)x, n_not(chosen), (__m512i)x);
    return (ni)ZMM_INT(mask_compress)(ZMM_INT(permutexvar)((__m512i)(ni){EACH_LANE_AT}, others), chosen, (__m512i)x);
}
#undef AT

#elif defined(TC_TARGET_avx2)
#define NATIVE_SPLITS 1
TC_INLINE int n_chosen(nm chosen) { return __builtin_popcount((unsigned)n_any(chosen)); }

// For each mask, the 32-bit source of each 32-bit place, in four bits.
#define EARLIER(m, i) __builtin_popcount((m) & ((1 << (i)) - 1))
#define PLACE(m, i) ((m) >> (i) & 1 ? EARLIER(m, i) : NATIVE_LANES - 1 - (i) + EARLIER(m, i))
#define MOVE(m, i) ((unsigned)BY_WIDTH(i, 0x22 * (i) + 0x10) << TC_BITS / 8 * PLACE(m, i))
#define FOUR_MOVES(m, i) (MOVE(m, i) | MOVE(m, i + 1) | MOVE(m, i + 2) | MOVE(m, i + 3))
#define TIMES_4(entry, m) entry(m), entry(m + 1), entry(m + 2), entry(m + 3)
#define TIMES_16(entry, m) TIMES_4(entry, m), TIMES_4(entry, m + 4), TIMES_4(entry, m + 8), TIMES_4(entry, m + 12)
#define TIMES_64(entry, m) TIMES_16(entry, m), TIMES_16(entry, m + 16), TIMES_16(entry, m + 32), TIMES_16(entry, m + 48)
#if TC_BITS == 32
#define SOURCES(m) (FOUR_MOVES(m, 0) | FOUR_MOVES(m, 4))
TC_TABLE uint32_t split_sources[] = {TIMES_64(SOURCES, 0), TIMES_64(SOURCES, 64), TIMES_64(SOURCES, 128), TIMES_64(SOURCES, 192)};
#else
#define SOURCES(m) FOUR_MOVES(m, 0)
TC_TABLE uint32_t split_sources[] = {TIMES_16(SOURCES, 0)};
#endif

TC_INLINE ni n_split(nm chosen, ni x) {
    const __m256i packed = _mm256_set1_epi32((int)split_sources[n_any(chosen)]);
    return (ni)_mm256_permutevar8x32_epi32((__m256i)x, _mm256_srlv_epi32(packed, _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28)));
}
#else
#define NATIVE_SPLITS 0
#endif
