// Sums and transpositions across the lanes of registers, in one order on every target.
#pragma once
#include "simd/native.h"

enum { SIZE = sizeof(real), LINE = 64 };

#define EACH(i, count) TC_UNROLL for (int i = 0; i < (count); i++)

// gcc would load early, and have no registers left for the sums.
#define KEEP_LOADS_BELOW __asm__ volatile("" ::: "memory")

// Arrays may be unaligned.
typedef real loose __attribute__((aligned(1), may_alias));

TC_INLINE nf load(const void *from) { return n_load(from); }

// Left alone, gcc loads a value anew for each of two uses.
TC_INLINE nf load_for(int uses, const void *from) {
    nf x = load(from);
#if defined(TC_TARGET_avx2) || defined(TC_TARGET_avx512)
    if (uses > 1) __asm__("" : "+v"(x));
#endif
    return x;
}

TC_INLINE void store(void *to, nf x) { n_store(to, x); }
TC_INLINE real first_lane(nf x) { real first; memcpy(&first, &x, SIZE); return first; }
TC_INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

TC_INLINE nf lane_numbers(void) {
    static const real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

// Adds the upper half of some registers to the lower half, until one is left.
TC_INLINE nf fold_parts(nf *parts, int count) {
    EACH(round, 5) EACH(i, count >> (round + 1)) parts[i] += parts[i + (count >> (round + 1))];
    return parts[0];
}

// Goes on in the same way within a register.
TC_INLINE real fold_lanes(nf x) {
    EACH_HALF(x += n_exchange(x, half);)
    return first_lane(x);
}

// Lane i is a lane of `b` if it has the bit `half`, and else of `a`: the one at (i & kept) ^ flipped.
TC_INLINE nf mixed(nf a, nf b, int half, int kept, int flipped) {
#if NATIVE_LANES == 1
    return a;
#elif defined(__clang__)
    nf runs;
    EACH(i, NATIVE_LANES) runs[i] = (i & half ? b : a)[(i & kept) ^ flipped];
    return runs;
#else
    ni sources;
    EACH(i, NATIVE_LANES) sources[i] = (word)((i & half ? NATIVE_LANES : 0) + ((i & kept) ^ flipped));
    return __builtin_shuffle(a, b, sources);
#endif
}

// As mixed(a, b, half, ~0, 0), for which gcc would choose a slower shuffle.
TC_INLINE nf blended(nf a, nf b, int half) {
#if NATIVE_LANES == 1
    return a;
#else
    ni from_b;
    EACH(i, NATIVE_LANES) from_b[i] = i & half ? ~(word)0 : 0;
    return n_select(n_lt_signed(from_b, n_splat_int(0)), b, a);
#endif
}

// Lane i of the result is fold_lanes(rows[i]). One term of each sum stays in its lane, and needs only a blend.
TC_INLINE nf fold_each(nf rows[NATIVE_LANES]) {
    EACH_HALF(EACH(i, half) rows[i] = blended(rows[i], rows[i + half], half) + mixed(rows[i], rows[i + half], half, ~0, half);)
    return rows[0];
}

TC_INLINE void transpose(nf rows[NATIVE_LANES]) {
    EACH_HALF(EACH(i, NATIVE_LANES) if (!(i & half)) {
        const nf a = rows[i], b = rows[i | half];
        rows[i] = mixed(a, b, half, ~half, 0), rows[i | half] = mixed(a, b, half, ~half, half);
    })
}
