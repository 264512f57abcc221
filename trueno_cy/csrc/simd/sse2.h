// SSE2, the x86-64 baseline. It has no fused multiply-add, so its bits are its own.
#include <emmintrin.h>

#define NATIVE_BYTES 16
#define UNROLL 2
#define NATIVE_LACKS_FMA
#include "registers.h"
#include "lane_masks.h"

#if TC_BITS == 32
#define SSE(name) _mm_##name##_ps
#else
#define SSE(name) _mm_##name##_pd
#endif

TC_INLINE nf n_sqrt(nf x) { return SSE(sqrt)(x); }
TC_INLINE nf n_min(nf a, nf b) { return SSE(min)(a, b); }
TC_INLINE nf n_max(nf a, nf b) { return SSE(max)(a, b); }
TC_INLINE int n_any(nm m) { return SSE(movemask)((nf)m); }
TC_INLINE int n_all(nm m) { return n_any(m) == BY_WIDTH(0xF, 0x3); }
TC_INLINE nf n_select(nm m, nf yes, nf no) { return (nf)n_select_int(m, (ni)yes, (ni)no); }

TC_INLINE nm n_load_mask(const char *bytes) {
    int packed = 0;
    memcpy(&packed, bytes, NATIVE_BYTES / sizeof(real));
    __m128i zero = _mm_cmpeq_epi8(_mm_cvtsi32_si128(packed), _mm_setzero_si128());
    zero = _mm_unpacklo_epi8(zero, zero);
    zero = _mm_unpacklo_epi16(zero, zero);
    return ~(nm)BY_WIDTH(zero, _mm_unpacklo_epi32(zero, zero));
}

TC_INLINE void n_store_mask(char *bytes, nm m) {
    // The product holds a copy of the four bits at every seventh place.
    uint32_t spread = ((uint32_t)SSE(movemask)((nf)m) * 0x00204081u) & 0x01010101u;
    memcpy(bytes, &spread, NATIVE_BYTES / sizeof(real));
}

#if TC_BITS == 32
TC_INLINE __m128 fma_of_low_pair(__m128 a, __m128 b, __m128 c) {
    return _mm_cvtpd_ps(_mm_cvtps_pd(a) * _mm_cvtps_pd(b) + _mm_cvtps_pd(c));
}

// The product of two floats is exact in a double.
TC_INLINE nf n_fma(nf a, nf b, nf c) {
    __m128 high = fma_of_low_pair(_mm_movehl_ps(a, a), _mm_movehl_ps(b, b), _mm_movehl_ps(c, c));
    return _mm_movelh_ps(fma_of_low_pair(a, b, c), high);
}
#else
TC_INLINE nf upper_26_bits(nf x) { return (nf)(((ni)x + ((word)1 << 26)) & -((word)1 << 27)); }

// Dekker's exact product, then Knuth's exact sum.
TC_INLINE nf n_fma(nf a, nf b, nf c) {
    nf a_hi = upper_26_bits(a), a_lo = a - a_hi, b_hi = upper_26_bits(b), b_lo = b - b_hi;
    nf product = a * b, sum = product + c, from_c = sum - product;
    nf product_error = ((a_hi * b_hi - product) + a_hi * b_lo + a_lo * b_hi) + a_lo * b_lo;
    nf error = ((product - (sum - from_c)) + (c - from_c)) + product_error;
    // After an overflow the error is not finite; a zero one would lose the sign of a zero sum.
    nm usable = n_eq(error - error, n_splat(0)) & n_ne(error, n_splat(0));
    return n_select(usable, sum + error, sum);
}
#endif

TC_INLINE nf n_fma_ieee(nf a, nf b, nf c) {
    for (size_t lane = 0; lane < NATIVE_BYTES / sizeof(real); lane++)
        c[lane] = BY_WIDTH((real)__builtin_fmaf((float)a[lane], (float)b[lane], (float)c[lane]),
                           (real)__builtin_fma(a[lane], b[lane], c[lane]));
    return c;
}

#include "rounding_by_addition.h"
