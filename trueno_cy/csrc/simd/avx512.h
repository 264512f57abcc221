// AVX-512 F, DQ, BW and VL: every Intel core since Skylake-SP, and AMD's since Zen 4.
#include <immintrin.h>

#define NATIVE_BYTES 64
#define UNROLL 4
#include "registers.h"

#if TC_BITS == 32
typedef __mmask16 nm;
#define ZMM(name) _mm512_##name##_ps
#define ZMM_INT(name) _mm512_##name##_epi32
#define COMPARE _mm512_cmp_ps_mask
#define COMPARE_INT _mm512_cmp_epi32_mask
#else
typedef __mmask8 nm;
#define ZMM(name) _mm512_##name##_pd
#define ZMM_INT(name) _mm512_##name##_epi64
#define COMPARE _mm512_cmp_pd_mask
#define COMPARE_INT _mm512_cmp_epi64_mask
#endif

TC_INLINE nf n_fma(nf a, nf b, nf c) { return ZMM(fmadd)(a, b, c); }
TC_INLINE nf n_sqrt(nf x) { return ZMM(sqrt)(x); }
// Or each NaN in the data would set the "invalid" flag, and start a search for errors.
TC_INLINE nf n_min(nf a, nf b) { return ZMM(min_round)(a, b, _MM_FROUND_NO_EXC); }
TC_INLINE nf n_max(nf a, nf b) { return ZMM(max_round)(a, b, _MM_FROUND_NO_EXC); }
TC_INLINE nf n_rint(nf x) { return ZMM(roundscale)(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_floor(nf x) { return ZMM(roundscale)(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_ceil(nf x) { return ZMM(roundscale)(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC); }
TC_INLINE nf n_trunc(nf x) { return ZMM(roundscale)(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC); }

TC_INLINE nm n_lt(nf a, nf b) { return COMPARE(a, b, _CMP_LT_OQ); }
TC_INLINE nm n_le(nf a, nf b) { return COMPARE(a, b, _CMP_LE_OQ); }
TC_INLINE nm n_eq(nf a, nf b) { return COMPARE(a, b, _CMP_EQ_OQ); }
TC_INLINE nm n_ne(nf a, nf b) { return COMPARE(a, b, _CMP_NEQ_UQ); }
TC_INLINE nm n_lt_signed(ni a, ni b) { return COMPARE_INT((__m512i)a, (__m512i)b, _MM_CMPINT_LT); }
TC_INLINE nm n_eq_int(ni a, ni b) { return COMPARE_INT((__m512i)a, (__m512i)b, _MM_CMPINT_EQ); }

TC_INLINE nm n_not(nm m) { return (nm)~m; }
TC_INLINE int n_any(nm m) { return m != 0; }
TC_INLINE int n_all(nm m) { return m == (nm)-1; }
TC_INLINE nf n_select(nm m, nf yes, nf no) { return ZMM(mask_blend)(m, no, yes); }
TC_INLINE ni n_select_int(nm m, ni yes, ni no) {
    return (ni)ZMM_INT(mask_blend)(m, (__m512i)no, (__m512i)yes);
}

TC_INLINE nm n_load_mask(const char *bytes) {
    __m128i packed = BY_WIDTH(_mm_loadu_si128((const __m128i *)bytes), _mm_loadu_si64(bytes));
    return (nm)_mm_test_epi8_mask(packed, packed);
}

TC_INLINE void n_store_mask(char *bytes, nm m) {
    __m128i packed = _mm_maskz_mov_epi8(m, _mm_set1_epi8(1));
    memcpy(bytes, &packed, NATIVE_BYTES / sizeof(real));
}
