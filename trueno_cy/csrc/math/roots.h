// Square and cube roots.
TC_INLINE vf op_sqrt(vf x) { return v_sqrt(x); }

// A polynomial guess, a step of Halley's method, then one of Newton's on the exact residual.
TC_INLINE vf op_cbrt(vf x) {
    vf size = v_abs(x);
    factored parts = factor_positive(size);
    whole third = nearest_whole(parts.exponent, 1.0 / 3);
    vf m = v_mul(parts.mantissa, two_to_real(v_muladd(third.value, K(-3), parts.exponent)));
    vf y = POLY(m, CBRT_POLY), cube = v_mul(v_mul(y, y), y);
    y = v_muladd(y, v_div(v_sub(m, cube), v_muladd(cube, K(2), m)), y);
    wide square = two_product(y, y);
    vf residual = v_nmuladd(square.lo, y, v_nfma(square.hi, y, m));
    y = v_add(y, v_div(residual, v_mul(square.hi, K(3))));
    vm ordinary = m_and(v_gt(size, K(0)), v_lt(size, V_INFINITY));
    return v_select(ordinary, flip_sign(v_mul(y, two_to(third)), sign_bit(x)), x);
}

TC_INLINE vf op_hypot(vf a, vf b) {
    const double shift = BY_WIDTH(0x1p90, 0x1p600), limit = BY_WIDTH(0x1p50, 0x1p450);
    a = v_abs(a), b = v_abs(b);
    // A NaN ends up in one or the other.
    vf larger = v_max(a, b), smaller = v_min(b, a);
    vm huge = v_gt(larger, K(limit)), tiny = v_lt(larger, K(1 / limit));
    if (!RARELY(m_any(m_or(m_or(huge, tiny), v_isinf(smaller)))))
        return v_sqrt(v_muladd(larger, larger, v_mul(smaller, smaller)));
    vf factor = v_select(huge, K(1 / shift), v_select(tiny, K(shift), K(1)));
    larger = v_mul(larger, factor), smaller = v_mul(smaller, factor);
    vf result = v_div(v_sqrt(v_muladd(larger, larger, v_mul(smaller, smaller))), factor);
    return v_select(m_or(v_isinf(a), v_isinf(b)), V_INFINITY, result);
}
