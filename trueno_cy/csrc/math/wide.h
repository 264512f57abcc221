// Numbers held as an unevaluated sum of two reals, for about twice the precision.
typedef struct { vf hi, lo; } wide;

TC_INLINE wide wide_of(vf hi, vf lo) { wide w = {hi, lo}; return w; }
TC_INLINE wide widen(vf x) { return wide_of(x, K(0)); }
TC_INLINE vf narrow(wide w) { return v_add(w.hi, w.lo); }
TC_INLINE wide wide_neg(wide w) { return wide_of(v_neg(w.hi), v_neg(w.lo)); }
TC_INLINE wide wide_select(vm m, wide a, wide b) {
    return wide_of(v_select(m, a.hi, b.hi), v_select(m, a.lo, b.lo));
}

// The exact sum, when `large` is zero or has an exponent no smaller than `small`'s.
TC_INLINE wide ordered_sum(vf large, vf small) {
    vf sum = v_add(large, small);
    return wide_of(sum, v_add(v_sub(large, sum), small));
}

TC_INLINE wide two_sum(vf a, vf b) {
    vf sum = v_add(a, b), from_b = v_sub(sum, a);
    return wide_of(sum, v_add(v_sub(a, v_sub(sum, from_b)), v_sub(b, from_b)));
}

TC_INLINE wide two_product(vf a, vf b) {
    vf product = v_mul(a, b);
    return wide_of(product, v_fma(a, b, v_neg(product)));
}

TC_INLINE wide normalise(wide w) { return ordered_sum(w.hi, w.lo); }
TC_INLINE wide plus_small(wide w, vf small) { return wide_of(w.hi, v_add(w.lo, small)); }
TC_INLINE wide wide_plus(wide a, vf b) { return plus_small(two_sum(a.hi, b), a.lo); }
TC_INLINE wide wide_add(wide a, wide b) { return plus_small(wide_plus(a, b.hi), b.lo); }

TC_INLINE wide wide_times(wide a, vf b) {
    wide product = two_product(a.hi, b);
    return wide_of(product.hi, v_muladd(a.lo, b, product.lo));
}

TC_INLINE wide wide_mul(wide a, wide b) {
    wide product = wide_times(a, b.hi);
    return wide_of(product.hi, v_muladd(a.hi, b.lo, product.lo));
}

TC_INLINE wide wide_div(wide a, wide b) {
    vf inverse = v_div(K(1), b.hi), quotient = v_mul(a.hi, inverse);
    vf rest = v_nmuladd(quotient, b.lo, v_add(v_nfma(quotient, b.hi, a.hi), a.lo));
    return wide_of(quotient, v_mul(rest, inverse));
}

TC_INLINE wide wide_sqrt(wide a) {
    vf root = v_sqrt(a.hi), rest = v_add(v_nfma(root, root, a.hi), a.lo);
    return wide_of(root, v_div(rest, at_least(v_add(root, root), REAL_MIN)));
}
