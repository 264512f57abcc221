// Hyperbolic functions and their inverses.

// An odd function that starts out as x, from its value at |x|.
TC_INLINE vf odd_from(vf x, vf value) {
    return v_select(v_lt(v_abs(x), K(NEGLIGIBLE)), x, flip_sign(value, sign_bit(x)));
}

// (exp(size) + sign * exp(-size)) / 2
TC_INLINE vf mean_of_exponentials(vf size, real sign) {
    exponential e = exp_wide(widen(size));
    vf shrink = two_to_real(v_mul(at_most(e.exponent, 40), K(-2)));
    wide mirror = wide_div(widen(v_mul(shrink, v_splat(sign))), e.mantissa);
    wide sum = plus_small(ordered_sum(e.mantissa.hi, mirror.hi), v_add(e.mantissa.lo, mirror.lo));
    return scale(narrow(sum), v_sub(e.exponent, K(1)));
}

TC_INLINE vf op_sinh(vf x) { return odd_from(x, mean_of_exponentials(v_abs(x), -1)); }
TC_INLINE vf op_cosh(vf x) { return mean_of_exponentials(v_abs(x), 1); }

// With g = expm1(2|x|) / 2, tanh is g / (1 + g). Written as m - m * m / (1 + g), where m is the
// smaller of g and 1, the roundings of the quotient fall on the smaller term.
TC_INLINE vf op_tanh(vf x) {
    vf size = at_most(v_abs(x), 20);
    // One less in the low bits, so that two_to gives 2**(n - 1).
    vf rounded = v_muladd(size, K(2 * LOG2_E), K(ROUNDER + EXPONENT_BIAS - 1));
    vf n = v_sub(rounded, K(ROUNDER + EXPONENT_BIAS - 1));
    vf r = v_fma(n, K(-LN2 / 2), size), square = v_mul(r, r), poly = POLY(r, TANH_POLY);
    // r is exact but for the rounding of ln 2, which in float32 happens to be too small to matter.
    vf from_ln2 = v_muladd(r, K(-LN2_REST), K(-LN2_REST / 2));
    vf half_expm1 = BY_WIDTH(v_muladd(square, poly, r), v_add(r, v_muladd(from_ln2, n, v_mul(square, poly))));
    vf half_power = two_to(whole_of(rounded));
    vf g = v_muladd(v_add(half_power, half_power), half_expm1, v_sub(half_power, K(0.5)));
    vf m = at_most(g, 1), quotient = v_div(m, v_add(g, K(1)));
    // The sign goes on while the division runs. Adding 0 makes a zero product +0, which keeps tanh(-0).
    vf signed_m = flip_sign(m, sign_bit(x));
    return v_nfma(v_add(signed_m, K(0)), quotient, signed_m);
}

// log(size + sqrt(size**2 + offset))
TC_INLINE vf log_of_sum_with_root(vf size, real offset) {
    wide root = wide_sqrt(normalise(wide_plus(two_product(size, size), v_splat(offset))));
    // A large size equals the root. Doubling it in the exponent cannot overflow.
    vm large = v_gt(size, K(1 / NEGLIGIBLE));
    wide sum = wide_select(large, widen(size), wide_plus(root, size));
    factored parts = factor_normal(sum.hi);
    parts.exponent = v_add(parts.exponent, v_select(large, K(1), K(0)));
    return v_select(v_lt(size, V_INFINITY), log_plus(parts, v_div(sum.lo, sum.hi)), size);
}

TC_INLINE vf op_arcsinh(vf x) { return odd_from(x, log_of_sum_with_root(v_abs(x), 1)); }
TC_INLINE vf op_arccosh(vf x) { return v_select(v_lt(x, K(1)), V_NAN, log_of_sum_with_root(x, -1)); }

TC_INLINE vf op_arctanh(vf x) {
    vf size = v_abs(x);
    wide ratio = wide_div(ordered_sum(K(1), size), ordered_sum(K(1), v_neg(size)));
    return odd_from(x, v_mul(log_of_wide(ratio), K(0.5)));
}
