// Logarithms: with x = (1 + f) * 2**k and s = f / (2 + f), log(1 + f) = 2 atanh(s).

// log(1 + f) - f + extra. Only this small part carries the rounding errors of s.
TC_INLINE vf log_tail(vf mantissa, vf extra) {
    vf f = v_sub(mantissa, K(1)), s = v_div(f, v_add(mantissa, K(1))), z = v_mul(s, s);
    return v_nfma(s, v_nmuladd(z, POLY(z, LOG_POLY), f), extra);
}

// log(x) + small
TC_INLINE vf log_plus(factored x, vf small) {
    vf tail = log_tail(x.mantissa, v_muladd(x.exponent, K(LN2_LO), small));
    return v_muladd(x.exponent, K(LN2_HI), v_add(v_sub(x.mantissa, K(1)), tail));
}

TC_INLINE vf natural_log(factored x) {
    vf tail = log_tail(x.mantissa, v_mul(x.exponent, K(LN2_LO)));
    return v_muladd(x.exponent, K(LN2_HI), v_add(v_sub(x.mantissa, K(1)), tail));
}

// log(mantissa) * (factor + factor_lo) + extra
TC_INLINE vf scaled_log(vf mantissa, real factor, real factor_lo, vf extra) {
    vf f = v_sub(mantissa, K(1)), small = v_muladd(f, v_splat(factor_lo), extra);
    return v_fma(f, v_splat(factor), v_muladd(log_tail(mantissa, K(0)), v_splat(factor), small));
}

TC_INLINE vf binary_log(factored x) {
    return v_add(x.exponent, scaled_log(x.mantissa, LOG2_E, LOG2_E_LO, K(0)));
}

TC_INLINE vf decimal_log(factored x) {
    vf small = scaled_log(x.mantissa, LOG10_E, LOG10_E_LO, v_mul(x.exponent, K(LOG10_2_LO)));
    return v_muladd(x.exponent, K(LOG10_2_HI), small);
}

TC_INLINE vf log_special_values(vf x, vf result) {
    result = v_select(v_lt(x, V_INFINITY), result, x);
    return v_select(v_le(x, K(0)), v_select(v_eq(x, K(0)), v_neg(V_INFINITY), V_NAN), result);
}

#define LOG_OF_ANYTHING(logarithm, x)     \
    (RARELY(!m_all(is_positive_normal(x))) \
         ? log_special_values(x, logarithm(factor_positive(x))) : logarithm(factor_normal(x)))

TC_INLINE vf op_log(vf x) { return LOG_OF_ANYTHING(natural_log, x); }
TC_INLINE vf op_log2(vf x) { return LOG_OF_ANYTHING(binary_log, x); }
TC_INLINE vf op_log10(vf x) { return LOG_OF_ANYTHING(decimal_log, x); }

// x.hi must not be subnormal.
TC_INLINE vf log_of_wide(wide x) {
    vf result = log_plus(factor_normal(x.hi), v_div(x.lo, x.hi));
    return RARELY(!m_all(is_positive_normal(x.hi))) ? log_special_values(x.hi, result) : result;
}

TC_INLINE vf op_log1p(vf x) { return v_copysign(log_of_wide(two_sum(K(1), x)), x); }

// log(x) with some 11 more bits, since `power` multiplies its error by up to 745.
TC_INLINE wide log_wide(factored x) {
    vf f = v_sub(x.mantissa, K(1));
    wide s = wide_div(widen(f), ordered_sum(K(2), f));
    wide square = two_product(s.hi, s.hi), cube = wide_times(square, s.hi);
    vf z = square.hi;
    wide factor = ordered_sum(K(TWO_THIRDS), v_muladd(z, POLY(z, WIDE_LOG_POLY), K(TWO_THIRDS_LO)));
    wide odd_terms = wide_mul(cube, factor);
    wide series = ordered_sum(v_add(s.hi, s.hi), odd_terms.hi);
    // The derivative of 2 atanh(s) is 2 (1 + z + z**2 + ...).
    vf twice_lo = v_add(s.lo, s.lo), from_lo = v_muladd(twice_lo, v_muladd(z, z, z), twice_lo);
    vf small = v_add(series.lo, v_add(odd_terms.lo, from_lo));
    wide sum = ordered_sum(v_mul(x.exponent, K(LN2_HI)), series.hi);
    return normalise(plus_small(sum, v_muladd(x.exponent, K(LN2_LO), small)));
}

TC_INLINE vf op_logaddexp(vf a, vf b) {
    vf larger = op_maximum(a, b), smaller = v_min(a, b);
    exponential e = exp_wide(two_sum(smaller, v_neg(larger)));
    wide ratio = wide_of(scale(e.mantissa.hi, e.exponent), scale(e.mantissa.lo, e.exponent));
    wide sum = ordered_sum(K(1), ratio.hi);
    wide gain = plus_small(log_wide(factor_normal(sum.hi)), v_div(v_add(sum.lo, ratio.lo), sum.hi));
    // A ratio this small would be rounded twice on its way through 1 + ratio.
    wide series = plus_small(ratio, v_mul(v_mul(ratio.hi, ratio.hi), K(-0.5)));
    gain = wide_select(v_lt(ratio.hi, K(NEGLIGIBLE / 4)), series, gain);
    return v_select(v_isfinite(larger), narrow(wide_plus(gain, larger)), larger);
}
