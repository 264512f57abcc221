// The error function and the normal distribution.

// Beyond 1, the fourth root of erfc is smooth enough for one polynomial: no exponential is needed.
TC_INLINE vf op_erf(vf x) {
    vf size = at_most(v_abs(x), ERF_SATURATED), z = v_mul(size, size);
    vf near = v_fma(v_fma(POLY_FROM(z, ERF_NEAR_POLY, 1), z, K(ERF_NEAR_POLY[0])), size, size);
    vf root = op_square(POLY(v_sub(size, K(ERF_FAR_CENTRE)), ERF_FAR_POLY));
    vf far = v_nmuladd(root, root, K(1));
    return flip_sign(v_select(v_lt(size, K(1)), near, far), sign_bit(x));
}

// The probability of a standard normal above a, as mantissa * 2**exponent, given a**2 / 2. It is
// exp(-a**2 / 2) * w * P(w - 1/2), with w = TAIL_POLE / (a + TAIL_POLE).
TC_INLINE exponential normal_tail(wide a, wide half_square) {
    wide w = wide_div(widen(K(TAIL_POLE)), wide_plus(a, K(TAIL_POLE)));
    wide t = normalise(wide_plus(w, K(-0.5)));
    // The largest terms are summed in wide arithmetic. The constant one takes two entries.
    wide sum = ordered_sum(K(TAIL_POLY[3]), v_mul(t.hi, POLY_FROM(t.hi, TAIL_POLY, 4)));
    sum = wide_plus(wide_mul(sum, t), K(TAIL_POLY[2]));
    sum = wide_add(wide_mul(sum, t), wide_of(K(TAIL_POLY[1]), K(TAIL_POLY[0])));
    exponential e = exp_wide(wide_neg(half_square));
    e.mantissa = wide_mul(e.mantissa, wide_mul(sum, w));
    return e;
}

TC_INLINE vf op_erfc(vf x) {
    vf size = at_most(v_abs(x), TAIL_SATURATED * SQRT_HALF);
    wide a = wide_times(wide_of(K(2 * SQRT_HALF), K(2 * SQRT_HALF_LO)), size);
    exponential e = normal_tail(a, two_product(size, size));
    vf tail = scale(narrow(e.mantissa), v_add(e.exponent, K(1)));
    return v_select(v_lt(x, K(0)), v_sub(K(2), tail), tail);
}

TC_INLINE vf op_ndtr(vf x) {
    vf size = at_most(v_abs(x), TAIL_SATURATED);
    exponential e = normal_tail(widen(size), two_product(size, v_mul(size, K(0.5))));
    vf tail = scale(narrow(e.mantissa), e.exponent);
    return v_select(v_gt(x, K(0)), v_sub(K(1), tail), tail);
}
