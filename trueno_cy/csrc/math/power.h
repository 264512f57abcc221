// Powers: exp(y log x) in general, and products for a small exponent shared by all elements.
TC_INLINE vf positive_power(factored x, vf y) {
    exponential e = exp_wide(wide_times(log_wide(x), y));
    return scale(e.mantissa.hi, e.exponent);
}

// C's rules for signs, zeros, infinities and NaN.
TC_OUTLINE vf power_of_anything(vf x, vf y) {
    vf size = v_abs(x), result = positive_power(factor_positive(size), y);
    vm extreme = m_or(m_or(v_eq(size, K(0)), v_isinf(size)), v_isinf(y));
    result = v_select(extreme, zero_where(m_xor(v_gt(size, K(1)), v_gt(y, K(0))), V_INFINITY), result);
    result = v_select(v_eq(size, K(1)), K(1), result);

    vf half = v_mul(y, K(0.5));
    vm integral = v_eq(v_rint(y), y), odd = m_and(integral, v_ne(v_rint(half), half));
    result = v_select(odd, v_copysign(result, x), result);
    vm complex_valued = m_and(m_and(v_lt(x, K(0)), v_isfinite(x)), m_not(integral));
    result = v_select(m_or(complex_valued, m_or(v_isnan(x), v_isnan(y))), V_NAN, result);
    return v_select(m_or(v_eq(x, K(1)), v_eq(y, K(0))), K(1), result);
}

TC_INLINE vf op_power(vf x, vf y) {
    if (RARELY(!m_all(m_and(is_positive_normal(x), v_isfinite(y))))) return power_of_anything(x, y);
    return positive_power(factor_normal(x), y);
}

// x**(halves / 2) by repeated squaring, in wide arithmetic so that errors do not pile up.
TC_INLINE vf power_by_squaring(vf x, int halves) {
    int magnitude = halves < 0 ? -halves : halves, count = magnitude / 2, bit = 1;
    while (2 * bit <= count) bit *= 2;
    wide product = widen(x);
    while (bit /= 2) {
        product = wide_mul(product, product);
        if (count & bit) product = wide_times(product, x);
    }
    if (magnitude & 1) product = wide_mul(product, wide_sqrt(widen(x)));
    return narrow(halves < 0 ? wide_div(widen(K(1)), product) : product);
}

TC_OUTLINE vf power_outlined(vf x, vf y) { return op_power(x, y); }

TC_INLINE vf op_power_uniform(vf x, vf y) {
    real twice = 2 * v_first(y);
    if (!(twice >= -64 && twice <= 64) || twice != (real)(int)twice) return op_power(x, y);
    int halves = (int)twice;
    vf result;
    switch (halves) {
    case 0: return K(1);
    case 1: return v_sqrt(x);  // as NumPy, also for -0 and -inf
    case 2: return x;
    case -2: return v_div(K(1), x);
    case 4: return v_mul(x, x);
    case 6: return v_mul(v_mul(x, x), x);
    case 8: return op_square(v_mul(x, x));
    case -1: result = v_div(K(1), v_sqrt(x)); break;
    case 3: result = v_mul(x, v_sqrt(x)); break;
    case -4: result = v_div(K(1), v_mul(x, x)); break;
    default: result = power_by_squaring(x, halves);
    }
    // Near the ends of the range a step on the way may have overflowed or underflowed.
    const double limit = BY_WIDTH(0x1p96, 0x1p960);
    vm safe = m_and(v_lt(v_abs(result), K(limit)), v_gt(v_abs(result), K(1 / limit)));
    if (!RARELY(!m_all(safe))) return result;
    if (halves > 0) safe = m_or(safe, i_eq(v_bits(x), KI(0)));
    return m_all(safe) ? result : v_select(safe, result, power_outlined(x, y));
}
