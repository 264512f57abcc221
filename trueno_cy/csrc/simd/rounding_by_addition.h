// Rounding for targets with no instruction for it: adding a large number drops the fraction.
TC_INLINE nf n_with_sign_of(nf magnitude, nf x) {
    return n_from_bits((n_bits(magnitude) & ~SIGN_BIT) | (n_bits(x) & SIGN_BIT));
}

TC_INLINE nf n_rint(nf x) {
    nf size = n_from_bits(n_bits(x) & ~SIGN_BIT), large = n_splat((real)INTEGRAL_FROM);
    return n_select(n_lt(size, large), n_with_sign_of((size + large) - large, x), x);
}

TC_INLINE nf n_floor(nf x) {
    nf nearest = n_rint(x);
    return n_select(n_lt(x, nearest), nearest - n_splat(1), nearest);
}

TC_INLINE nf n_ceil(nf x) { return -n_floor(-x); }
TC_INLINE nf n_trunc(nf x) { return n_with_sign_of(n_floor(n_from_bits(n_bits(x) & ~SIGN_BIT)), x); }
