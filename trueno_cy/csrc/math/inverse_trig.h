// Inverse trigonometric functions: a small angle, measured from a multiple of pi/2.

// quarters * pi/2 + factor * angle, where the products with `factor` are exact.
TC_INLINE vf from_quarter(vf quarters, vf factor, wide angle) {
    wide sum = ordered_sum(v_mul(quarters, K(PI_1 / 2)), v_mul(factor, angle.hi));
    return v_add(sum.hi, v_muladd(factor, angle.lo, v_muladd(quarters, K(PI_2 / 2), sum.lo)));
}

// asin(size) up to 1/2; where `steep`, asin(sqrt((1 - size) / 2)), which is half of acos(size).
TC_INLINE wide small_arcsine(vf size, vm steep) {
    vf z = v_select(steep, v_muladd(size, K(-0.5), K(0.5)), v_mul(size, size));
    wide t = wide_select(steep, wide_sqrt(widen(z)), widen(size));
    return wide_of(t.hi, v_muladd(v_mul(t.hi, z), POLY(z, ASIN_POLY), t.lo));
}

TC_INLINE vf op_arcsin(vf x) {
    vm steep = v_gt(v_abs(x), K(0.5));
    wide angle = small_arcsine(v_abs(x), steep);
    vf result = from_quarter(v_select(steep, K(1), K(0)), v_select(steep, K(-2), K(1)), angle);
    return flip_sign(result, sign_bit(x));
}

TC_INLINE vf op_arccos(vf x) {
    vm steep = v_gt(v_abs(x), K(0.5));
    vf quarters = v_select(steep, v_select(v_lt(x, K(0)), K(2), K(0)), K(1));
    vf factor = flip_sign(v_select(steep, K(2), K(-1)), sign_bit(x));
    return from_quarter(quarters, factor, small_arcsine(v_abs(x), steep));
}

// atan(t) for t from 0 to 1.
TC_INLINE wide small_arctangent(vf t) {
    vf z = v_mul(t, t);
    return wide_of(t, v_mul(v_mul(t, z), POLY(z, ATAN_POLY)));
}

TC_INLINE vf op_arctan(vf x) {
    vf size = v_abs(x);
    vm steep = v_gt(size, K(1));
    wide angle = small_arctangent(v_div(at_most(size, 1), at_least(size, 1)));
    vf result = from_quarter(v_select(steep, K(1), K(0)), v_select(steep, K(-1), K(1)), angle);
    return flip_sign(result, sign_bit(x));
}

TC_INLINE vf op_arctan2(vf y, vf x) {
    vf rise = v_abs(y), run = v_abs(x);
    vm steep = v_gt(rise, run);
    // A NaN ends up in the numerator or the denominator; 0/0 and inf/inf have limits.
    vf t = v_div(v_min(rise, run), v_max(run, rise));
    t = v_select(v_eq(rise, run), zero_where(v_eq(run, K(0)), K(1)), t);
    vf quarters = v_select(steep, K(1), v_select(has_sign_bit(x), K(2), K(0)));
    vf factor = flip_sign(v_select(steep, K(-1), K(1)), sign_bit(x));
    return v_copysign(from_quarter(quarters, factor, small_arctangent(t)), y);
}

TC_INLINE vf op_angle(vf x) { return op_arctan2(K(0), x); }
