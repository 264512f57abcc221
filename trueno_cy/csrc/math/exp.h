// Exponentials: exp(x) = 2**n * exp(r), with r = x - n ln 2 no larger than (ln 2) / 2.

// Within this distance of zero, 2**n and the result are normal numbers.
#define EXP_ORDINARY BY_WIDTH(87, 708)
// Beyond this one the result is zero or infinite, even times a factor of this size.
#define EXP_SATURATED BY_WIDTH(120, 770)

TC_INLINE vf exp_clamp(vf x) { return at_most(at_least(x, -EXP_SATURATED), EXP_SATURATED); }

// LN2_HI is short enough for its product with n to be exact.
TC_INLINE vf exp_reduce(vf x, whole n) {
    return v_muladd(n.value, K(-LN2_LO), v_muladd(n.value, K(-LN2_HI), x));
}

TC_INLINE vf exp_reduced(vf r) { return v_fma(v_fma(POLY(r, EXP_POLY), r, K(1)), r, K(1)); }
TC_INLINE vf expm1_reduced(vf r) { return v_muladd(v_mul(r, r), POLY(r, EXP_POLY), r); }

// factor * exp(x), accurate even where exp(x) alone is subnormal.
TC_INLINE vf times_exp(vf factor, vf x) {
    x = exp_clamp(x);
    whole n = nearest_whole(x, LOG2_E);
    return scale(v_mul(factor, exp_reduced(exp_reduce(x, n))), n.value);
}

TC_INLINE vf exp_ordinary(vf x) {
    whole n = nearest_whole(x, LOG2_E);
    return v_mul(exp_reduced(exp_reduce(x, n)), two_to(n));
}

TC_INLINE vf op_exp(vf x) {
    if (RARELY(m_any(v_gt(v_abs(x), K(EXP_ORDINARY))))) return times_exp(K(1), x);
    return exp_ordinary(x);
}

TC_INLINE vf op_exp2(vf x) {
    const real limit = EXPONENT_BIAS + FRACTION_BITS + 2;
    x = at_most(at_least(x, -limit), limit);
    whole n = nearest_whole(x, 1);
    return scale(exp_reduced(v_mul(v_sub(x, n.value), K(LN2))), n.value);
}

// exp(x) = mantissa * 2**exponent, to a fifth of an ULP, for the functions built on it.
typedef struct { wide mantissa; vf exponent; } exponential;

TC_INLINE exponential exp_wide(wide x) {
    vf clamped = exp_clamp(x.hi), n = nearest_whole(clamped, LOG2_E).value;
    vf lo = zero_where(v_ne(clamped, x.hi), x.lo);
    wide r = ordered_sum(v_muladd(n, K(-LN2_HI), clamped), v_muladd(n, K(-LN2_LO), lo));
    vf tail = v_muladd(v_mul(r.hi, r.hi), POLY(r.hi, EXP_POLY), v_muladd(r.lo, r.hi, r.lo));
    exponential e = {normalise(plus_small(ordered_sum(K(1), r.hi), tail)), n};
    return e;
}

TC_INLINE vf op_expm1(vf x) {
    exponential e = exp_wide(widen(at_most(at_least(x, -40), EXP_ORDINARY + 2)));
    // From 2**64 the 1 is lost anyway, and the rest of the scale can wait.
    vf near = at_most(e.exponent, 64), power = two_to_real(near);
    vf result = v_muladd(power, e.mantissa.lo, v_muladd(power, e.mantissa.hi, K(-1)));
    return v_copysign(v_mul(result, two_to_real(v_sub(e.exponent, near))), x);
}
