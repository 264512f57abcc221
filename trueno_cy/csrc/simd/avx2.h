// AVX2 with FMA.
#include <immintrin.h>

#define NATIVE_BYTES 32
#define UNROLL 4
#include "registers.h"
#include "lane_masks.h"

#if TC_BITS == 32
#define AVX(name) _mm256_##name##_ps
#else
#define AVX(name) _mm256_##name##_pd
#endif

TC_INLINE nf n_fma(nf a, nf b, nf c) { return AVX(fmadd)(a, b, c); }
TC_INLINE nf n_sqrt(nf x) { return AVX(sqrt)(x); }
TC_INLINE nf n_min(nf a, nf b) { return AVX(min)(a, b); }
TC_INLINE nf n_max(nf a, nf b) { return AVX(max)(a, b); }
TC_INLINE nf n_rint(nf x) { return AVX(round)(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_floor(nf x) { return AVX(round)(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_ceil(nf x) { return AVX(round)(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_trunc(nf x) { return AVX(round)(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC); }

TC_INLINE int n_any(nm m) { return AVX(movemask)((nf)m); }
TC_INLINE int n_all(nm m) { return n_any(m) == BY_WIDTH(0xFF, 0xF); }
TC_INLINE nf n_select(nm m, nf yes, nf no) { return AVX(blendv)(no, yes, (nf)m); }

TC_INLINE nm n_load_mask(const char *bytes) {
    __m256i lanes = BY_WIDTH(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)),
                             _mm256_cvtepu8_epi64(_mm_loadu_si32(bytes)));
    return n_lt_signed(n_splat_int(0), (ni)lanes);
}

TC_INLINE void n_store_mask(char *bytes, nm m) {
#if TC_BITS == 32
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)m),
                                     _mm256_extracti128_si256((__m256i)m, 1));
    _mm_storel_epi64((__m128i *)bytes, _mm_abs_epi8(_mm_packs_epi16(halves, halves)));
#else
    // The product holds a copy of the four bits at every seventh place.
    uint32_t spread = ((uint32_t)_mm256_movemask_pd((nf)m) * 0x00204081u) & 0x01010101u;
    memcpy(bytes, &spread, sizeof spread);
#endif
}
