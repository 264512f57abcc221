// One entry of as many matrices as a register has lanes, and its way to and from memory.
#pragma once
#include "common/registers.h"

#if TC_COMPLEX
typedef struct { nf re, im; } entry;

TC_INLINE entry from_real(nf x) { return (entry){x, n_splat(0)}; }
TC_INLINE nf real_part(entry z) { return z.re; }
TC_INLINE nf magnitude(entry z) { return n_abs(z.re) + n_abs(z.im); }
TC_INLINE nf square(entry z) { return n_muladd(z.re, z.re, z.im * z.im); }
TC_INLINE entry conjugate(entry z) { return (entry){z.re, -z.im}; }
TC_INLINE entry scaled(entry z, nf by) { return (entry){z.re * by, z.im * by}; }
TC_INLINE entry shrunk(entry z, nf by) { return (entry){z.re / by, z.im / by}; }
TC_INLINE entry choose(nm m, entry yes, entry no) { return (entry){n_select(m, yes.re, no.re), n_select(m, yes.im, no.im)}; }
TC_INLINE entry times(entry a, entry b) { return (entry){n_muladd(a.re, b.re, -a.im * b.im), n_muladd(a.re, b.im, a.im * b.re)}; }

TC_INLINE entry minus_product(entry c, entry a, entry b) {
    return (entry){n_muladd(a.im, b.im, n_muladd(-a.re, b.re, c.re)), n_muladd(-a.im, b.re, n_muladd(-a.re, b.im, c.im))};
}

TC_INLINE entry inverse_of(entry z) {
    const nf unit = n_splat(1) / binade_of(magnitude(z));
    z = scaled(z, unit);
    return scaled(shrunk(conjugate(z), square(z)), unit);
}

TC_INLINE entry quotient(entry x, entry by, entry inverse) { return times(x, inverse); }
TC_INLINE nf modulus(entry z) { return n_sqrt(square(z)); }
#else
typedef nf entry;

TC_INLINE entry from_real(nf x) { return x; }
TC_INLINE nf real_part(entry x) { return x; }
TC_INLINE nf magnitude(entry x) { return n_abs(x); }
TC_INLINE entry conjugate(entry x) { return x; }
TC_INLINE entry scaled(entry x, nf by) { return x * by; }
TC_INLINE entry shrunk(entry x, nf by) { return x / by; }
TC_INLINE entry choose(nm m, entry yes, entry no) { return n_select(m, yes, no); }
TC_INLINE entry times(entry a, entry b) { return a * b; }
TC_INLINE entry minus_product(entry c, entry a, entry b) { return n_muladd(-a, b, c); }
TC_INLINE entry inverse_of(entry x) { return n_splat(1) / x; }
TC_INLINE entry quotient(entry x, entry by, entry inverse) { return x / by; }
TC_INLINE nf modulus(entry x) { return n_abs(x); }
#endif

enum { PARTS = sizeof(entry) / sizeof(nf), ENTRY_BYTES = PARTS * SIZE };

// Where each lane's matrix lies. The spare lanes repeat the last one.
#define OF_LANE(lane) (lesser(lane, lanes - 1) * step)

// Read `count` adjacent reals for each lane, from places that are `step` bytes apart.
TC_OUTLINE void load_lanes(nf *to, const char *from, ptrdiff_t step, int count, int lanes) {
    if (lanes == 1) {
        for (int i = 0; i < count; i++) to[i] = n_splat(((const loose *)from)[i]);
        return;
    }
    int i = 0;
    for (; i + NATIVE_LANES <= count; i += NATIVE_LANES) {
        nf rows[NATIVE_LANES];
        EACH(lane, NATIVE_LANES) rows[lane] = load(from + OF_LANE(lane) + i * SIZE);
        transpose(rows);
        EACH(lane, NATIVE_LANES) to[i + lane] = rows[lane];
    }
#if NATIVE_LANES > 1
#define AT(lane) ((const loose *)(from + OF_LANE(lane)))[i]
    for (; i < count; i++) to[i] = (nf){EACH_LANE_AT};
#undef AT
#endif
}

TC_OUTLINE void store_lanes(char *to, ptrdiff_t step, const nf *from, int count, int lanes) {
    int i = 0;
    for (; lanes == NATIVE_LANES && i + NATIVE_LANES <= count; i += NATIVE_LANES) {
        nf rows[NATIVE_LANES];
        EACH(lane, NATIVE_LANES) rows[lane] = from[i + lane];
        transpose(rows);
        EACH(lane, NATIVE_LANES) store(to + lane * step + i * SIZE, rows[lane]);
    }
    for (; i < count; i++)
        EACH(lane, NATIVE_LANES) if (lane < lanes) ((loose *)(to + lane * step))[i] = ((const loose *)&from[i])[lane];
}

// Adjacent numbers, one in each lane.
TC_INLINE entry load_adjacent(const char *from) {
    entry x;
    if (PARTS == 1) memcpy(&x, from, sizeof x);
    else load_lanes((nf *)&x, from, ENTRY_BYTES, PARTS, NATIVE_LANES);
    return x;
}

TC_INLINE void store_adjacent(char *to, entry x) {
    if (PARTS == 1) memcpy(to, &x, sizeof x);
    else store_lanes(to, ENTRY_BYTES, (const nf *)&x, PARTS, NATIVE_LANES);
}
