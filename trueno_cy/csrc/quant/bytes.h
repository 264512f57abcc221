// Primitives on bytes and float16, which simd.h lacks. This is all that differs between targets.
//
// Instructions beyond a target's compiler flags are written in assembly, so that one object file holds
// the kernels with and without them.
#pragma once
#include "common/float16.h"
#include "quant.h"
#include "simd/native.h"

// What the bytes of the weights may be. Those of the activations lie within -127 and 127.
enum { ANY_SIGNED, BELOW_128, BELOW_16 };

#if defined(TC_TARGET_avx2) || defined(TC_TARGET_avx512)
#ifdef TC_TARGET_avx512
typedef __m512i bytes;
typedef __m256i shorts;
#define X86(name) _mm512_##name
#define IN_REGISTER "v"
#define VNNI "vpdpbusd"
#define CAN_FUSE tc_has_avx512_vnni
TC_INLINE ni step_of_codes(const int32_t *from) { return (ni)_mm512_zextsi256_si512(_mm256_loadu_si256((const shorts *)from)); }
// The negation is masked, since there is no vpsignb.
TC_INLINE bytes with_signs(bytes x, bytes of) { return _mm512_mask_sub_epi8(x, _mm512_movepi8_mask(of), (bytes){0}, x); }
#else
typedef __m256i bytes;
typedef __m128i shorts;
#define X86(name) _mm256_##name
#define IN_REGISTER "x"
#define with_signs _mm256_sign_epi8
#define step_of_codes(from) n_load_int((const char *)(from))
#ifndef VNNI  // tests give the other encoding, which their emulator has
#define VNNI "%{vex%} vpdpbusd"
#endif
#if __GNUC__ >= 11 || __clang_major__ >= 12
#define CAN_FUSE tc_has_avx_vnni
#endif
#endif

// The compiler's flags would make this a fetch for reading, which leaves another core its copy.
#define fetch_to_write(place) __asm__ volatile("prefetchw (%0)" : : "r"(place))

// VNNI takes unsigned weights.
enum { FUSED_OFFSET = 128 };

TC_INLINE shorts shorts_at(const char *from) { shorts x; memcpy(&x, from, sizeof x); return x; }
TC_INLINE ni load_shorts(const char *from) { return (ni)X86(cvtepu16_epi32)(shorts_at(from)); }

TC_INLINE nf load_halves(const char *from) {
    nf x;
    __asm__("vcvtph2ps %1, %0" : "=" IN_REGISTER(x) : IN_REGISTER "m"(shorts_at(from)));
    return x;
}

TC_INLINE ni byte_at_top(ni x, int byte) {
    if (byte == 0 || byte == 3) return byte ? x & 0xFF000000u : x << 24;
    ni places;
    TC_UNROLL for (int lane = 0; lane < NATIVE_LANES; lane++) places[lane] = (word)(lane % 4 * 4 + byte) << 24 | 0x808080;
    return (ni)X86(shuffle_epi8)((bytes)x, (bytes)places);
}

TC_INLINE ni greater_bits(ni a, ni b) { return (ni)X86(max_epi32)((bytes)a, (bytes)b); }
TC_INLINE ni pair_sums(bytes x) { return (ni)X86(madd_epi16)(x, X86(set1_epi16)(1)); }

// The products of a whole step of nibbles fit in 16 bits, so they are widened once.
TC_INLINE ni open_sum(int kind, int fused, word start) { return n_splat_int(fused || kind == BELOW_128 ? start : 0); }
TC_INLINE ni close_sum(int kind, int fused, ni sum, word start) {
    return !fused && kind == BELOW_16 ? pair_sums((bytes)sum) + start : sum;
}

// Adds the four products in each lane to its sum.
TC_INLINE ni plus_products(int kind, int fused, ni sum, ni w, ni x) {
    if (fused) __asm__(VNNI " %2, %1, %0" : "+" IN_REGISTER(sum) : IN_REGISTER(w), IN_REGISTER(x));
    else if (kind == BELOW_16) sum = (ni)X86(add_epi16)((bytes)sum, X86(maddubs_epi16)((bytes)w, (bytes)x));
    else if (kind == BELOW_128) sum += pair_sums(X86(maddubs_epi16)((bytes)w, (bytes)x));
    else sum += pair_sums(X86(maddubs_epi16)(X86(abs_epi8)((bytes)w), with_signs((bytes)x, (bytes)w)));
    __asm__("" : "+" IN_REGISTER(sum));  // or gcc does all the multiplications first, and spills them
    return sum;
}

// Signed bytes need three multiplying instructions above. Winograd's inner product needs one, on 16-bit
// numbers: (w0 + x1) (w1 + x0) is w0 x0 + w1 x1, plus w0 w1 and x0 x1, which are known beforehand.
#define CROSSES_SIGNED_BYTES
TC_INLINE ni odd_bytes(ni x) { return (ni)X86(srai_epi16)((bytes)x, 8); }
TC_INLINE ni even_bytes(ni x) { return odd_bytes(x << 8); }
TC_INLINE ni short_products(ni a, ni b) { return (ni)X86(madd_epi16)((bytes)a, (bytes)b); }

TC_INLINE ni plus_crossed(ni sum, ni w_even, ni w_odd, ni x_even, ni x_odd) {
    sum += short_products((ni)X86(add_epi16)((bytes)w_even, (bytes)x_odd), (ni)X86(add_epi16)((bytes)w_odd, (bytes)x_even));
    __asm__("" : "+" IN_REGISTER(sum));
    return sum;
}

// The low bytes of a step's lanes.
TC_INLINE void store_codes(int32_t *to, const ni *codes) {
#ifdef TC_TARGET_avx512
    for (int i = 0; i < 2; i++) _mm_storeu_si128((__m128i *)to + i, _mm512_cvtepi32_epi8((bytes)codes[i]));
#else
    const bytes mixed = _mm256_packs_epi16(_mm256_packs_epi32((bytes)codes[0], (bytes)codes[1]),
                                           _mm256_packs_epi32((bytes)codes[2], (bytes)codes[3]));
    _mm256_storeu_si256((bytes *)to, _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#endif
}

#else
enum { FUSED_OFFSET = 0 };

#define fetch_to_write(place) __builtin_prefetch(place, 1)

TC_INLINE ni byte_at_top(ni x, int byte) { return x << (24 - 8 * byte) & 0xFF000000u; }
TC_INLINE ni greater_bits(ni a, ni b) { return n_select_int(n_lt_signed(a, b), b, a); }
TC_INLINE ni open_sum(int kind, int fused, word start) { return n_splat_int(start); }
TC_INLINE ni close_sum(int kind, int fused, ni sum, word start) { return sum; }

TC_INLINE void store_codes(int32_t *to, const ni *codes) {
    word lanes[TC_STEP];
    memcpy(lanes, codes, sizeof lanes);
    for (int i = 0; i < TC_STEP; i++) ((char *)to)[i] = (char)lanes[i];
}

#if defined(TC_TARGET_neon)
#define CAN_FUSE tc_has_neon_dot

// An assembler for ARMv8.0 refuses `sdot`, so it is encoded here, from the numbers of its registers.
__asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".set .Ltc_v\\n, \\n\n.endr");

TC_INLINE ni load_shorts(const char *from) { return (ni)vmovl_u16(vld1_u16((const uint16_t *)from)); }
TC_INLINE nf load_halves(const char *from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16((const uint16_t *)from))); }

TC_INLINE ni plus_products(int kind, int fused, ni sum, ni w, ni x) {
    if (fused) {
        __asm__(".inst 0x4E809400 | (.Ltc_%2 << 16) | (.Ltc_%1 << 5) | .Ltc_%0" : "+w"(sum) : "w"(w), "w"(x));
        return sum;
    }
    const int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)w), vget_low_s8((int8x16_t)x));
    return (ni)vpadalq_s16((int32x4_t)sum, vpaddq_s16(low, vmull_high_s8((int8x16_t)w, (int8x16_t)x)));
}

#elif defined(TC_TARGET_sse2)
TC_INLINE ni load_shorts(const char *from) { return (ni)_mm_unpacklo_epi16(_mm_loadu_si64(from), _mm_setzero_si128()); }

// Moved to the places of a float32, a float16 is right but for its exponent's bias.
TC_INLINE nf load_halves(const char *from) {
    const ni half = load_shorts(from), size = half & 0x7FFF;
    const ni normal = (size << 13) + (112u << 23) + ((ni)((ns)size >= 0x7C00) & 112u << 23);
    const nf subnormal = _mm_cvtepi32_ps((__m128i)size) * 0x1p-24f;
    return n_from_bits((half ^ size) << 16 | n_select_int((ns)size < 0x400, n_bits(subnormal), normal));
}

TC_INLINE __m128i odd_bytes(ni x) { return _mm_srai_epi16((__m128i)x, 8); }

TC_INLINE ni plus_products(int kind, int fused, ni sum, ni w, ni x) {
    return sum + (ni)_mm_madd_epi16(odd_bytes(w), odd_bytes(x)) + (ni)_mm_madd_epi16(odd_bytes(w << 8), odd_bytes(x << 8));
}

#else
TC_INLINE ni load_shorts(const char *from) { return *(const uint16_t *)from; }
TC_INLINE nf load_halves(const char *from) { return from_float16((uint16_t)load_shorts(from)); }

TC_INLINE ni plus_products(int kind, int fused, ni sum, ni w, ni x) {
#if __CUDA_ARCH__ >= 610
    return (ni)__dp4a((int)w, (int)x, (int)sum);
#else
    for (int shift = 0; shift < 32; shift += 8) sum += (ni)((int8_t)(w >> shift) * (int8_t)(x >> shift));
    return sum;
#endif
}
#endif
#endif
