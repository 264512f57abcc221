// Floating-point arithmetic, rounding and comparisons.
TC_INLINE vf op_add(vf a, vf b) { return v_add(a, b); }
TC_INLINE vf op_subtract(vf a, vf b) { return v_sub(a, b); }
TC_INLINE vf op_multiply(vf a, vf b) { return v_mul(a, b); }
TC_INLINE vf op_divide(vf a, vf b) { return v_div(a, b); }
TC_INLINE vf op_negative(vf x) { return v_neg(x); }
TC_INLINE vf op_conjugate(vf x) { return x; }
TC_INLINE vf op_abs(vf x) { return v_abs(x); }
TC_INLINE vf op_copysign(vf a, vf b) { return v_copysign(a, b); }
TC_INLINE vf op_square(vf x) { return v_mul(x, x); }
TC_INLINE vf op_reciprocal(vf x) { return v_div(K(1), x); }
TC_INLINE vf op_floor(vf x) { return v_floor(x); }
TC_INLINE vf op_ceil(vf x) { return v_ceil(x); }
TC_INLINE vf op_rint(vf x) { return v_rint(x); }
TC_INLINE vf op_trunc(vf x) { return v_trunc(x); }
TC_INLINE vf op_radians(vf x) { return v_mul(x, K(RADIANS_PER_DEGREE)); }
TC_INLINE vf op_degrees(vf x) { return v_mul(x, K(DEGREES_PER_RADIAN)); }
TC_INLINE vf op_fma(vf a, vf b, vf c) { return v_fma_ieee(a, b, c); }

// NumPy's three roundings, so that the results are its own.
TC_INLINE vf op_round_scaled(vf x, vf scale) {
    vm coarse = v_lt(scale, K(0));
    vf size = v_abs(scale), result = x;
    if (!m_all(coarse)) result = v_div(v_rint(v_mul(x, size)), size);
    return m_any(coarse) ? v_select(coarse, v_mul(v_rint(v_div(x, size)), size), result) : result;
}

TC_INLINE vf op_sign(vf x) {
    return zero_where(v_eq(x, K(0)), v_select(v_isnan(x), x, v_copysign(K(1), x)));
}

TC_INLINE vf op_minimum(vf a, vf b) { return v_select(v_isnan(a), a, v_min(a, b)); }
TC_INLINE vf op_maximum(vf a, vf b) { return v_select(v_isnan(a), a, v_max(a, b)); }
TC_INLINE vf op_fmin(vf a, vf b) { return v_select(v_isnan(b), a, v_min(a, b)); }
TC_INLINE vf op_fmax(vf a, vf b) { return v_select(v_isnan(b), a, v_max(a, b)); }
TC_INLINE vf op_clip(vf x, vf low, vf high) { return op_minimum(high, op_maximum(low, x)); }
TC_INLINE vf op_where(vm condition, vf x, vf y) { return v_select(condition, x, y); }

// Stepping from the nearer end makes both ends exact.
TC_INLINE vf op_lerp(vf a, vf b, vf t) {
    vm near_a = v_lt(t, K(0.5));
    vf start = v_select(near_a, a, b), step = v_select(near_a, t, v_sub(t, K(1)));
    vf span = v_sub(b, a), result = v_fma(step, span, start);
    vm overflowed = v_isinf(span);
    if (RARELY(m_any(overflowed))) {
        vf half_span = v_sub(v_mul(b, K(0.5)), v_mul(a, K(0.5)));
        vf half_result = v_fma(step, half_span, v_mul(start, K(0.5)));
        result = v_select(overflowed, v_add(half_result, half_result), result);
    }
    return result;
}

// C's fmod, which is exact: long division, with digits as large as a real holds exactly.
TC_INLINE vf truncated_remainder(vf a, vf b) {
    const vf base = K(INTEGRAL_FROM / 2);
    vm defined = m_and(v_isfinite(a), v_gt(v_abs(b), K(0)));
    vf rest = v_select(defined, v_abs(a), V_NAN), divisor = v_abs(b);
    for (vm unfinished; m_any(unfinished = v_ge(rest, divisor));) {
        vf step = divisor;
        for (vm small; RARELY(m_any(small = m_and(unfinished, v_le(v_mul(step, base), rest))));)
            step = v_select(small, v_mul(step, base), step);
        vf left = v_fma_ieee(v_neg(v_trunc(v_div(rest, step))), step, rest);
        left = v_select(v_lt(left, K(0)), v_add(left, step), left);
        rest = v_select(unfinished, left, rest);
    }
    return v_copysign(rest, a);
}

TC_INLINE vm needs_borrow(vf rest, vf b) {
    return m_and(v_ne(rest, K(0)), m_xor(v_lt(rest, K(0)), v_lt(b, K(0))));
}

TC_INLINE vf op_remainder(vf a, vf b) {
    vf rest = truncated_remainder(a, b);
    return v_copysign(v_select(needs_borrow(rest, b), v_add(rest, b), rest), b);
}

// Python's definition, so that it always agrees with `remainder`.
TC_INLINE vf op_floor_divide(vf a, vf b) {
    vf rest = truncated_remainder(a, b), plain = v_div(a, b);
    vf quotient = v_div(v_sub(a, rest), b);
    quotient = v_select(needs_borrow(rest, b), v_sub(quotient, K(1)), quotient);
    vf below = v_floor(quotient);
    vf nearest = v_select(v_gt(v_sub(quotient, below), K(0.5)), v_add(below, K(1)), below);
    return v_select(v_eq(b, K(0)), plain, v_copysign(nearest, plain));
}

TC_INLINE vm op_equal(vf a, vf b) { return v_eq(a, b); }
TC_INLINE vm op_not_equal(vf a, vf b) { return v_ne(a, b); }
TC_INLINE vm op_less(vf a, vf b) { return v_lt(a, b); }
TC_INLINE vm op_less_equal(vf a, vf b) { return v_le(a, b); }
TC_INLINE vm op_greater(vf a, vf b) { return v_gt(a, b); }
TC_INLINE vm op_greater_equal(vf a, vf b) { return v_ge(a, b); }
TC_INLINE vm op_isnan(vf x) { return v_isnan(x); }
TC_INLINE vm op_isinf(vf x) { return v_isinf(x); }
TC_INLINE vm op_isfinite(vf x) { return v_isfinite(x); }
