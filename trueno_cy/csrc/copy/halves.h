// Between runs of float16 and of float32, with the hardware's instructions where there are any.
#pragma once
#include <stddef.h>

#include "common/float16_errors.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

static inline void widen_halves(char *restrict to, const char *restrict from, ptrdiff_t count) {
    ptrdiff_t i = 0;
#ifdef __AVX512F__
    for (; i + 16 <= count; i += 16) _mm512_storeu_ps(to + 4 * i, _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(from + 2 * i))));
#endif
#ifdef __F16C__
    for (; i + 8 <= count; i += 8) _mm256_storeu_ps((float *)(to + 4 * i), _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + 2 * i))));
#endif
    for (; i < count; i++) {
        uint16_t half;
        memcpy(&half, from + 2 * i, sizeof half);
        const float x = from_float16(half);
        memcpy(to + 4 * i, &x, sizeof x);
    }
}

// Sets the flags of NumPy's errors.
static inline void round_to_halves(char *restrict to, const char *restrict from, ptrdiff_t count) {
    ptrdiff_t i = 0;
    int flags = 0;
#ifdef __F16C__
    // NumPy also calls it an underflow when a number rounds up to the smallest normal one.
    __m256i nearest = _mm256_set1_epi32(-1);
    for (; i + 8 <= count; i += 8) {
        const __m256i x = _mm256_loadu_si256((const __m256i *)(from + 4 * i));
        nearest = _mm256_min_epu32(nearest, _mm256_sub_epi32(_mm256_set1_epi32(2 * 0x387FFFFF), _mm256_add_epi32(x, x)));
        _mm_storeu_si128((__m128i *)(to + 2 * i), _mm256_cvtps_ph((__m256)x, _MM_FROUND_TO_NEAREST_INT));
    }
    if (_mm256_movemask_epi8(_mm256_cmpeq_epi32(_mm256_srli_epi32(nearest, 14), _mm256_setzero_si256()))) flags = TC_UNDERFLOW;
#endif
    for (; i < count; i++) {
        float x;
        memcpy(&x, from + 4 * i, sizeof x);
        const uint16_t half = to_float16(x);
        memcpy(to + 2 * i, &half, sizeof half);
        flags |= float16_errors(x);
    }
    if (flags) tc_set_flags(flags);
}

// Rounding to odd on the way to float16 keeps the two roundings from adding up.
static inline float rounded_to_odd(double x) {
    const uint64_t dropped = ((uint64_t)1 << 29) - 1;
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
    memcpy(&x, &bits, sizeof x);
    return (float)x;
}
