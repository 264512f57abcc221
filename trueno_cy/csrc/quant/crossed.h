// The tiles of q8_0 on x86 without VNNI, by Winograd's inner product: see `plus_crossed`.
// Both sides keep their even and their odd codes apart, in 16 bits, and the sum of their own cross terms.
//
// The integer sums start from the bits of a float whose last place is 1. So one subtraction of floats both
// converts a sum and takes away the cross terms of x, which `even.sum` holds on top of that float.
#pragma once
#include "steps.h"

enum { INTEGER_FLOAT = 0x4B400000 };

typedef struct {
    tc_rounded even;
    int32_t odd[QUADS];
} crossed_rounded;

typedef struct {
    ni even[QUADS][TILE_VECTORS], odd[QUADS][TILE_VECTORS], starts[TILE_VECTORS];
    nf scales[TILE_VECTORS];
} crossed_step;

#ifdef CROSSES_SIGNED_BYTES
TC_INLINE int crosses(int format, int fused) { return format == TC_q8_0 && !fused; }

TC_INLINE void cross_rounded(crossed_rounded *x) {
    const ni codes = step_of_codes(x->even.quads);
    const ni even = even_bytes(codes), odd = odd_bytes(codes), own = short_products(even, odd);
    memcpy(x->even.quads, &even, TC_STEP);
    memcpy(x->odd, &odd, TC_STEP);
    x->even.sum = float_of_bits(INTEGER_FLOAT + sum_of(&own, 1));
}

TC_INLINE void cross_weights(crossed_step *to, int v, fields f, int step) {
    ni start = n_splat_int(INTEGER_FLOAT);
    EACH(quad, QUADS) {
        const ni codes = codes_of(TC_q8_0, f, step, quad), even = even_bytes(codes), odd = odd_bytes(codes);
        to->even[quad][v] = even, to->odd[quad][v] = odd, start -= short_products(even, odd);
    }
    to->starts[v] = start, to->scales[v] = scale_of(TC_q8_0, f, step, 0);
}

TC_INLINE void take_crossed(nf *chains, const crossed_rounded *x, const crossed_step *w) {
    ni sums[TC_ROWS_AT_ONCE][TILE_VECTORS];
    EACH(row, TC_ROWS_AT_ONCE) EACH(v, TILE_VECTORS) sums[row][v] = w->starts[v];
    EACH(quad, QUADS) EACH(row, TC_ROWS_AT_ONCE) EACH(v, TILE_VECTORS)
        sums[row][v] = plus_crossed(sums[row][v], w->even[quad][v], w->odd[quad][v], n_splat_int(x[row].even.quads[quad]), n_splat_int(x[row].odd[quad]));
    EACH(row, TC_ROWS_AT_ONCE) {
        const float scale = x[row].even.scale, excess = x[row].even.sum;
        EACH(v, TILE_VECTORS) chains[row * TILE_VECTORS + v] =
            n_muladd(n_from_bits(sums[row][v]) - excess, w->scales[v] * scale, chains[row * TILE_VECTORS + v]);
    }
}
#else
#define crosses(format, fused) 0
#define cross_rounded(x) __builtin_unreachable()
#define cross_weights(to, v, f, step) __builtin_unreachable()
#define take_crossed(chains, x, w) __builtin_unreachable()
#endif
