// Masks of 64 bits, and the elements that they select. Elements have 1, 2, 4 or 8 bytes.
#pragma once
#include "lanes.h"

#if defined(TC_TARGET_avx512) || defined(TC_TARGET_avx2) || defined(TC_TARGET_sse2)
#include <immintrin.h>
#endif

TC_INLINE int count_bits(uint64_t bits) {
#if defined(TC_TARGET_avx512) || defined(TC_TARGET_avx2) || defined(TC_TARGET_neon)
    return __builtin_popcountll(bits);
#else
    bits -= bits >> 1 & 0x5555555555555555u;
    bits = (bits & 0x3333333333333333u) + (bits >> 2 & 0x3333333333333333u);
    return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u >> 56);
#endif
}

// A bit for each of 8 bytes, set unless the byte is 0.
TC_INLINE uint64_t bits_of_8(const char *bytes) {
    const uint64_t low = 0x7F7F7F7F7F7F7F7Fu;
    uint64_t x;
    memcpy(&x, bytes, 8);
    return (((((x & low) + low) | x) & ~low) >> 7) * 0x0102040810204080u >> 56;
}

TC_INLINE uint64_t bits_of_64(const char *bytes) {
    uint64_t bits = 0;
#if defined(TC_TARGET_avx512)
    const __m512i x = _mm512_loadu_si512(bytes);
    bits = _mm512_test_epi8_mask(x, x);
#elif defined(TC_TARGET_avx2)
    TC_UNROLL for (int i = 0; i < 64; i += 32) {
        const __m256i zeros = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(bytes + i)), _mm256_setzero_si256());
        bits |= (uint64_t)(uint32_t)~_mm256_movemask_epi8(zeros) << i;
    }
#elif defined(TC_TARGET_sse2)
    TC_UNROLL for (int i = 0; i < 64; i += 16) {
        const __m128i zeros = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bytes + i)), _mm_setzero_si128());
        bits |= (uint64_t)(uint16_t)~_mm_movemask_epi8(zeros) << i;
    }
#else
    TC_UNROLL for (int i = 0; i < 64; i += 8) bits |= bits_of_8(bytes + i) << i;
#endif
    return bits;
}

// `compress_group` takes GROUP(size) elements, and moves those whose bits are set to the front of `to`.
// It may write as many as it takes. `bias` is added to elements of 8 bytes.
#if defined(TC_TARGET_avx512)
#define GROUP(size) ((size) == 8 ? 8 : 16)

// A compressing store would be far slower on AMD's cores.
TC_INLINE void compress_group(char *to, const char *from, unsigned bits, int size, int64_t bias) {
    if (size == 8) {
        const __m512i x = _mm512_add_epi64(_mm512_loadu_si512(from), _mm512_set1_epi64(bias));
        _mm512_storeu_si512(to, _mm512_mask_compress_epi64(x, (__mmask8)bits, x));
        return;
    }
    __m512i x = size == 4   ? _mm512_loadu_si512(from)
                : size == 2 ? _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from))
                            : _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
    x = _mm512_mask_compress_epi32(x, (__mmask16)bits, x);
    if (size == 4) _mm512_storeu_si512(to, x);
    else if (size == 2) _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16(x));
    else _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8(x));
}
#elif defined(TC_TARGET_avx2)
#define GROUP(size) ((size) == 8 ? 4 : 8)

// The places of a byte's set bits, one in each byte of the entry.
#define PLACE(b, i) ((uint64_t)((b) >> i & 1) * i << 8 * __builtin_popcount((b) & ((1 << i) - 1)))
#define PLACES(b) (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | PLACE(b, 7))
#define PLACES_4(b) PLACES(b), PLACES(b + 1), PLACES(b + 2), PLACES(b + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4(b + 4), PLACES_4(b + 8), PLACES_4(b + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16(b + 16), PLACES_16(b + 32), PLACES_16(b + 48)
TC_TABLE uint64_t SET_PLACES[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};
// Likewise for four bits that each stand for two halves.
#define HALVES(b) PLACES(((b) & 1) * 3 | ((b) & 2) * 6 | ((b) & 4) * 12 | ((b) & 8) * 24)
#define HALVES_4(b) HALVES(b), HALVES(b + 1), HALVES(b + 2), HALVES(b + 3)
TC_TABLE uint64_t SET_HALVES[16] = {HALVES_4(0), HALVES_4(4), HALVES_4(8), HALVES_4(12)};

TC_INLINE void compress_group(char *to, const char *from, unsigned bits, int size, int64_t bias) {
    const __m128i places = _mm_loadl_epi64((const __m128i *)(size == 8 ? SET_HALVES + bits : SET_PLACES + bits));
    if (size >= 4) {
        const __m256i x = _mm256_add_epi64(_mm256_loadu_si256((const __m256i *)from), _mm256_set1_epi64x(bias));
        _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(x, _mm256_cvtepu8_epi32(places)));
    } else if (size == 2) {
        const __m128i low = _mm_add_epi8(places, places), pairs = _mm_unpacklo_epi8(low, _mm_add_epi8(low, _mm_set1_epi8(1)));
        _mm_storeu_si128((__m128i *)to, _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)from), pairs));
    } else {
        _mm_storel_epi64((__m128i *)to, _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)from), places));
    }
}
#else
#define GROUP(size) 4

TC_INLINE void compress_group(char *to, const char *from, unsigned bits, int size, int64_t bias) {
    TC_UNROLL for (int i = 0; i < 4; i++) {
        uint64_t x = 0;
        memcpy(&x, from + i * size, (size_t)size);
        x += (uint64_t)bias;
        memcpy(to, &x, (size_t)size);
        to += (bits >> i & 1) * size;
    }
}
#endif
