// Complex numbers between memory, where their parts alternate, and a vector for each part.
//
// AVX2 is slow to move lanes between the halves of a register, so there the numbers take the lanes in
// another order. `v_reorder` and `m_reorder` go between that order and that of the elements, either way.
#pragma once
#include "simd.h"

#if NATIVE_BYTES * 8 == TC_BITS
TC_INLINE nf n_unzip(nf a, nf b, int odd) { return odd ? b : a; }
TC_INLINE nf n_zip(nf even, nf odd, int upper) { return upper ? odd : even; }
#else
enum { ZIPPED = NATIVE_BYTES == 32 ? NATIVE_LANES / 2 : NATIVE_LANES };  // lanes that one shuffle reaches

// An index counts the lanes of `a`, and then those of `b`.
TC_INLINE nf n_shuffle(nf a, nf b, ni indices) {
#ifdef __clang__
#define AT(i) (indices[i] < NATIVE_LANES ? a : b)[indices[i] % NATIVE_LANES]
    return (nf){EACH_LANE_AT};
#undef AT
#else
    return __builtin_shuffle(a, b, indices);
#endif
}

#define AT(i) (i % ZIPPED < ZIPPED / 2 ? 0 : NATIVE_LANES) + i / ZIPPED * ZIPPED + 2 * i % ZIPPED + odd
TC_INLINE nf n_unzip(nf a, nf b, int odd) { return n_shuffle(a, b, (ni){EACH_LANE_AT}); }
#undef AT

#define AT(i) i % 2 * NATIVE_LANES + i / ZIPPED * ZIPPED + (i % ZIPPED + upper * ZIPPED) / 2
TC_INLINE nf n_zip(nf even, nf odd, int upper) { return n_shuffle(even, odd, (ni){EACH_LANE_AT}); }
#undef AT
#endif

#if NATIVE_BYTES == 32
#define REORDER(type, x) (type)_mm256_permute4x64_epi64((__m256i)x, 0xD8)
#else
#define REORDER(type, x) x
#endif
LIFT(vf, v_reorder(vf a), REORDER(nf, a.part[p]))
LIFT(vm, m_reorder(vm a), REORDER(nm, a.part[p]))

// Or gcc would load it again for each shuffle, which is slow across two cache lines.
TC_INLINE nf n_load_once(const char *from) {
    nf x = n_load(from);
#if NATIVE_BYTES >= 32
    __asm__("" : "+v"(x));
#endif
    return x;
}

TC_INLINE void v_load_parts(vf *re, vf *im, const char *from) {
    EACH_PART(nf a = n_load_once(from + 2 * p * NATIVE_BYTES); nf b = n_load_once(from + (2 * p + 1) * NATIVE_BYTES);
              re->part[p] = n_unzip(a, b, 0); im->part[p] = n_unzip(a, b, 1))
}

TC_INLINE void v_store_parts(char *to, vf re, vf im) {
    EACH_PART(n_store(to + 2 * p * NATIVE_BYTES, n_zip(re.part[p], im.part[p], 0));
              n_store(to + (2 * p + 1) * NATIVE_BYTES, n_zip(re.part[p], im.part[p], 1)))
}
