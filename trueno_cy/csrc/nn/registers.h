// Sums and transpositions across the lanes of registers, in one order on every target.
#include "simd/native.h"

enum { SIZE = sizeof(real), LINE = 64 };

#define EACH(i, count) TC_UNROLL for (int i = 0; i < (count); i++)

// gcc would load early, and have no registers left for the sums.
#define KEEP_LOADS_BELOW __asm__ volatile("" ::: "memory")

// Arrays may be unaligned.
typedef real loose __attribute__((aligned(1), may_alias));

TC_INLINE nf load(const void *from) { return n_load(from); }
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

// Cuts two registers into runs of `half` lanes, and alternates their even runs, or their odd ones.
TC_INLINE nf alternate(nf a, nf b, int half, int odd) {
#if NATIVE_LANES == 1
    return odd ? b : a;
#elif defined(__clang__)
    nf runs;
    EACH(i, NATIVE_LANES) runs[i] = (i & half ? b : a)[(i & ~half) + odd * half];
    return runs;
#else
    ni sources;
    EACH(i, NATIVE_LANES) sources[i] = (word)((i & half ? NATIVE_LANES : 0) + (i & ~half) + odd * half);
    return __builtin_shuffle(a, b, sources);
#endif
}

// Lane i of the result is fold_lanes(rows[i]).
TC_INLINE nf fold_each(nf rows[NATIVE_LANES]) {
    EACH_HALF(EACH(i, half) rows[i] = alternate(rows[i], rows[i + half], half, 0) + alternate(rows[i], rows[i + half], half, 1);)
    return rows[0];
}

TC_INLINE void transpose(nf rows[NATIVE_LANES]) {
    EACH_HALF(EACH(i, NATIVE_LANES) if (!(i & half)) {
        const nf a = rows[i], b = rows[i | half];
        rows[i] = alternate(a, b, half, 0), rows[i | half] = alternate(a, b, half, 1);
    })
}
