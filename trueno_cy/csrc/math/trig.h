// Sine, cosine and tangent.

// angle + quarters * pi/2 = count * pi + rest. The first of the three steps is exact.
TC_INLINE reduced_angle reduce_by_pi(vf angle, int quarters) {
    vf rounded = quarters ? v_add(v_muladd(angle, K(INVERSE_PI), K(0.5)), K(ROUNDER))
                          : v_muladd(angle, K(INVERSE_PI), K(ROUNDER));
    vf n = v_sub(rounded, K(ROUNDER));
    if (quarters) n = v_sub(n, K(0.5));
    vf rest = v_muladd(n, K(-PI_3), v_fma(n, K(-PI_2), v_fma(n, K(-PI_1), angle)));
    reduced_angle reduced = {widen(rest), v_bits(rounded)};
    return reduced;
}

TC_INLINE vf sine_of(reduced_angle angle) {
    vf r = angle.rest.hi, z = v_mul(r, r);
    vf sine = v_fma(v_mul(r, z), v_fma(POLY_FROM(z, SIN_POLY, 1), z, K(SIN_POLY[0])), r);
    // Roundings can carry the polynomial just past its peak.
    return flip_sign(at_most(at_least(sine, -1), 1), i_shl(angle.count, TC_BITS - 1));
}

TC_OUTLINE vf sine_of_large(vf angle, int quarters) {
    return sine_of(reduce_large_lanes(angle, reduce_by_pi(angle, quarters), quarters, 1));
}

// sin(angle + quarters * pi/2), for an angle that is not negative.
TC_INLINE vf shifted_sine(vf angle, int quarters) {
    if (RARELY(m_any(v_gt(angle, K(ANGLE_ORDINARY))))) return sine_of_large(angle, quarters);
    return sine_of(reduce_by_pi(angle, quarters));
}

TC_INLINE vf op_sin(vf x) { return flip_sign(shifted_sine(v_abs(x), 0), sign_bit(x)); }
TC_INLINE vf op_cos(vf x) { return shifted_sine(v_abs(x), 1); }

TC_INLINE reduced_angle reduce_by_half_pi(vf angle) {
    vf rounded = v_muladd(angle, K(2 * INVERSE_PI), K(ROUNDER)), n = v_sub(rounded, K(ROUNDER));
    wide second = two_product(n, K(-PI_2 / 2));
    wide rest = wide_plus(second, v_fma(n, K(-PI_1 / 2), angle));
    reduced_angle reduced = {normalise(wide_of(rest.hi, v_muladd(n, K(-PI_3 / 2), rest.lo))), v_bits(rounded)};
    return reduced;
}

// tan(r) on the eighth of a turn around zero, or -1 / tan(r).
TC_INLINE vf tangent_of(reduced_angle angle) {
    vf r = angle.rest.hi, lo = angle.rest.lo, z = v_mul(r, r);
    vf tail = v_muladd(v_mul(r, z), POLY(z, TAN_POLY), v_muladd(lo, z, lo));
    wide tangent = ordered_sum(r, tail);
    vf cotangent = narrow(wide_div(widen(K(-1)), tangent));
    return v_select(i_eq(i_and(angle.count, KI(1)), KI(0)), tangent.hi, cotangent);
}

TC_OUTLINE vf tangent_of_large(vf angle) {
    return tangent_of(reduce_large_lanes(angle, reduce_by_half_pi(angle), 0, 2));
}

TC_INLINE vf op_tan(vf x) {
    vf angle = v_abs(x);
    vf result = RARELY(m_any(v_gt(angle, K(ANGLE_ORDINARY)))) ? tangent_of_large(angle)
                                                              : tangent_of(reduce_by_half_pi(angle));
    return flip_sign(result, sign_bit(x));
}
