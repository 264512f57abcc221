// The stages over floating-point elements.
#pragma once
#include "state.h"

#define ELEMENT_SIZE (TC_BITS / 8)

// Name, fields, parameters, and the use of the second array.
#define EACH_STAGE(X)                                                                              \
    X(sum, 1, 0, 0) X(product, 2, 0, 0) X(dot, 1, 0, TC_READS_SECOND) X(nansum, 2, 0, 0)          \
    X(scaled_sum, 1, 1, 0) X(scaled_dot, 1, 1, TC_READS_SECOND) X(scaled_nansum, 2, 1, 0)         \
    X(min, 1, 0, 0) X(max, 1, 0, 0) X(minmax, 2, 0, 0) X(nanmin, 1, 0, 0) X(nanmax, 1, 0, 0)      \
    X(argmin, 2, 0, 0) X(argmax, 2, 0, 0) X(nanargmin, 2, 0, 0) X(nanargmax, 2, 0, 0)             \
    X(moments, 2, 2, 0) X(nanmoments, 3, 2, 0)                                                    \
    X(magnitudes, 1, 1, 0) X(squares, 1, 1, 0) X(peak, 1, 0, 0) X(largest, 1, 0, 0)               \
    X(exponentials, 2, 1, 0) X(exact_exponentials, 2, 1, 0)                                       \
    X(stored_exponentials, 1, 1, TC_WRITES_SECOND)                                                \
    X(rescale, 0, 1, TC_READS_SECOND | TC_WRITES_SECOND) X(affine, 0, 4, TC_WRITES_SECOND)

// The parameters of the stages that work on x * scale - centre, and of those on exp(x - shift).
enum { SCALE, CENTRE, CENTRE_LO, DIVISOR };
enum { SHIFT };

FOLD(min, V_INFINITY, op_minimum, it->x)
FOLD(max, v_neg(V_INFINITY), op_maximum, it->x)
BOTH(minmax, min, max)
FOLD(nanmin, V_NAN, op_fmin, it->x)
FOLD(nanmax, V_NAN, op_fmax, it->x)
FOLD(peak, K(0), op_maximum, v_abs(it->x))
FOLD(largest, v_neg(V_INFINITY), v_max, it->x)  // skips NaN, for callers that meet it again

// NaN beats every number, as in NumPy.
TC_INLINE vm below_or_nan(vf x, vf best) { return m_and(m_not(v_le(best, x)), v_eq(best, best)); }
TC_INLINE vm above_or_nan(vf x, vf best) { return m_and(m_not(v_le(x, best)), v_eq(best, best)); }
SEARCH(argmin, V_INFINITY, below_or_nan)
SEARCH(argmax, v_neg(V_INFINITY), above_or_nan)
SEARCH(nanargmin, V_INFINITY, v_lt)
SEARCH(nanargmax, v_neg(V_INFINITY), v_gt)

// A stage whose fields are all sums; the body of its step follows.
#define SUMS(name)                                                                    \
    TC_INLINE state name##_start(void) { return one_field(K(0)); }                    \
    TC_INLINE state name##_merge(state s, state later, vi offset) {                   \
        return state_of(v_add(s.a, later.a), v_add(s.b, later.b), v_add(s.c, later.c)); \
    }                                                                                 \
    TC_INLINE state name##_step(state s, item *it)

TC_INLINE vf deviation(const item *it) {
    return v_muladd(it->x, it->parameter[SCALE], v_neg(it->parameter[CENTRE]));
}

SUMS(sum) { return one_field(v_add(s.a, it->x)); }
SUMS(dot) { return one_field(v_muladd(it->x, it->second, s.a)); }
SUMS(magnitudes) { return one_field(v_muladd(v_abs(it->x), it->parameter[SCALE], s.a)); }

SUMS(squares) {
    vf scaled = v_mul(it->x, it->parameter[SCALE]);
    return one_field(v_muladd(scaled, scaled, s.a));
}

SUMS(nansum) {
    vm missing = v_isnan(it->x);
    return two_fields(v_add(s.a, zero_where(missing, it->x)), v_add(s.b, zero_where(missing, K(1))));
}

TC_INLINE item scaled_item(const item *it) {
    item scaled = *it;
    scaled.x = v_mul(it->x, it->parameter[SCALE]);
    return scaled;
}

#define SCALED(name) SUMS(scaled_##name) { item scaled = scaled_item(it); return name##_step(s, &scaled); }
SCALED(sum)
SCALED(dot)
SCALED(nansum)

SUMS(moments) {
    vf d = deviation(it);
    return two_fields(v_add(s.a, d), v_muladd(d, d, s.b));
}

SUMS(nanmoments) {
    vm missing = v_isnan(it->x);
    vf d = zero_where(missing, deviation(it));
    return state_of(v_add(s.a, d), v_muladd(d, d, s.b), v_add(s.c, zero_where(missing, K(1))));
}

// exp(x) / 2**n. In float32 the rounding of ln 2 happens to be too small to matter.
TC_INLINE vf mantissa_of_exp(vf x, vf n) {
    vf r = v_fma(n, K(-LN2), x);
    return exp_reduced(BY_WIDTH(r, v_muladd(n, K(-LN2_REST), r)));
}

// exp of a number that is not positive.
TC_INLINE vf exp_of_difference(vf below) {
    if (RARELY(!m_all(v_ge(below, K(-EXP_ORDINARY))))) {
        below = at_least(below, -EXP_SATURATED);
        vf n = v_sub(v_muladd(below, K(LOG2_E), K(ROUNDER)), K(ROUNDER));
        return scale(mantissa_of_exp(below, n), n);
    }
    vf rounded = v_muladd(below, K(LOG2_E), K(ROUNDER));
    vf mantissa = mantissa_of_exp(below, v_sub(rounded, K(ROUNDER)));
    return v_from_bits(i_add(v_bits(mantissa), i_shl(v_bits(rounded), FRACTION_BITS)));
}

// The ones from the maximum are counted apart, or they would swallow the smaller terms.
TC_INLINE state add_exponential(state s, vf below, vf term) {
    vm top = v_eq(below, K(0));
    return two_fields(v_add(s.a, zero_where(top, term)), v_add(s.b, zero_where(m_not(top), K(1))));
}

SUMS(exponentials) {
    fetch_ahead(it);
    vf below = v_sub(it->x, it->parameter[SHIFT]);
    return add_exponential(s, below, exp_of_difference(below));
}

// For a result that may be as small as these terms, the rounding of the difference counts.
SUMS(exact_exponentials) {
    fetch_ahead(it);
    wide below = two_sum(it->x, v_neg(it->parameter[SHIFT]));
    vf term = op_exp(below.hi);
    return add_exponential(s, below.hi, v_muladd(term, zero_where(v_isnan(below.lo), below.lo), term));
}

SUMS(stored_exponentials) {
    fetch_ahead(it);
    it->second = exp_of_difference(v_sub(it->x, it->parameter[SHIFT]));
    return one_field(v_add(s.a, it->second));
}

SUMS(rescale) {
    it->second = v_mul(it->second, it->parameter[SCALE]);
    return s;
}

SUMS(affine) {
    it->second = v_div(v_sub(deviation(it), it->parameter[CENTRE_LO]), it->parameter[DIVISOR]);
    return s;
}

// A product is kept as a mantissa and an exponent, or one lane could overflow while another
// underflows. A run is too short to take the mantissa out of range.
TC_INLINE state signed_factors(vf x) {
    if (!RARELY(!m_all(is_positive_normal(v_abs(x))))) {
        factored parts = factor_normal(v_abs(x));
        return two_fields(flip_sign(parts.mantissa, sign_bit(x)), parts.exponent);
    }
    factored parts = factor_positive(v_abs(x));
    vm special = m_not(m_and(v_ne(x, K(0)), v_isfinite(x)));
    return two_fields(v_select(special, x, flip_sign(parts.mantissa, sign_bit(x))),
                      zero_where(special, parts.exponent));
}

TC_INLINE state product_start(void) { return one_field(K(1)); }

TC_INLINE state product_step(state s, item *it) {
    state factors = signed_factors(it->x);
    return two_fields(v_mul(s.a, factors.a), v_add(s.b, factors.b));
}

TC_INLINE state product_merge(state s, state later, vi offset) {
    state factors = signed_factors(v_mul(s.a, later.a));
    return two_fields(factors.a, v_add(v_add(s.b, later.b), factors.b));
}
