// Single registers, for kernels that lay out their own tiles.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif
#include "simd.h"

// Runs a statement with `half` a constant: half a register's lanes, a quarter, and so on down to 1.
#define IF_HALF(lanes, ...) if (lanes < NATIVE_LANES) { enum { half = lanes % NATIVE_LANES }; __VA_ARGS__ }
#define EACH_HALF(...) IF_HALF(8, __VA_ARGS__) IF_HALF(4, __VA_ARGS__) IF_HALF(2, __VA_ARGS__) IF_HALF(1, __VA_ARGS__)

TC_INLINE nf n_abs(nf x) { return n_from_bits(n_bits(x) & ~SIGN_BIT); }
TC_INLINE nf n_infinity(void) { return n_from_bits(n_splat_int(INFINITY_BITS)); }
TC_INLINE nm n_isfinite(nf x) { return n_lt(n_abs(x), n_infinity()); }

// As v_muladd: fused wherever the hardware can.
TC_INLINE nf n_muladd(nf a, nf b, nf c) {
#ifdef NATIVE_LACKS_FMA
    return a * b + c;
#else
    return n_fma(a, b, c);
#endif
}

// A running sum, and what its additions have rounded away.
typedef struct { nf sum, lost; } tally;

TC_INLINE tally tally_plus(tally total, nf term) {
    nf sum = total.sum + term, from_term = sum - total.sum;
    tally next = {sum, total.lost + ((total.sum - (sum - from_term)) + (term - from_term))};
    return next;
}

// Beside an infinite sum, `lost` is NaN.
TC_INLINE nf tally_value(tally total) { return n_select(n_isfinite(total.lost), total.sum + total.lost, total.sum); }

// The power of two at or below a magnitude, kept where both it and its inverse are normal.
TC_INLINE nf binade_of(nf magnitude) {
    nf bounded = n_min(n_max(magnitude, n_splat((real)REAL_MIN)), n_splat((real)(1 / REAL_MIN)));
    return n_from_bits(n_bits(bounded) & INFINITY_BITS);
}
