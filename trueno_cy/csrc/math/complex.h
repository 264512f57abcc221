// Complex arithmetic and functions, on a vector for each part. CUDA includes this after real.h.
#ifndef TC_EVERY_DTYPE
#pragma once
#include "real.h"
#endif

typedef struct { vf re, im; } vc;

TC_INLINE vc complex_of(vf re, vf im) { vc z = {re, im}; return z; }
TC_INLINE vc complex_where(vm m, vc a, vc b) { return complex_of(v_select(m, a.re, b.re), v_select(m, a.im, b.im)); }
TC_INLINE vc complex_times_real(vc z, vf x) { return complex_of(v_mul(z.re, x), v_mul(z.im, x)); }
TC_INLINE vf larger_part(vc z) { return v_max(v_abs(z.re), v_abs(z.im)); }

TC_INLINE vm complex_equal(vc a, vc b) { return m_and(v_eq(a.re, b.re), v_eq(a.im, b.im)); }
TC_INLINE vm complex_not_equal(vc a, vc b) { return m_or(v_ne(a.re, b.re), v_ne(a.im, b.im)); }
TC_INLINE vm complex_isnan(vc z) { return m_or(v_isnan(z.re), v_isnan(z.im)); }
TC_INLINE vm complex_isinf(vc z) { return m_or(v_isinf(z.re), v_isinf(z.im)); }
TC_INLINE vm complex_isfinite(vc z) { return m_and(v_isfinite(z.re), v_isfinite(z.im)); }

TC_INLINE vc complex_add(vc a, vc b) { return complex_of(v_add(a.re, b.re), v_add(a.im, b.im)); }
TC_INLINE vc complex_subtract(vc a, vc b) { return complex_of(v_sub(a.re, b.re), v_sub(a.im, b.im)); }
TC_INLINE vc complex_negative(vc z) { return complex_of(v_neg(z.re), v_neg(z.im)); }
TC_INLINE vc complex_conjugate(vc z) { return complex_of(z.re, v_neg(z.im)); }
TC_INLINE vf complex_abs(vc z) { return op_hypot(z.re, z.im); }
TC_INLINE vf complex_angle(vc z) { return op_arctan2(z.im, z.re); }

// The products with `a.im` are rounded and the others are not, which gives NumPy's bits.
TC_INLINE vc complex_multiply(vc a, vc b) {
    return complex_of(v_muladd(a.re, b.re, v_neg(v_mul(a.im, b.im))), v_muladd(a.re, b.im, v_mul(a.im, b.re)));
}

TC_INLINE vc complex_square(vc z) { return complex_multiply(z, z); }

// Smith's method, with NumPy's roundings. A divisor is `size * (1 + i ratio)`, or where `steep`,
// `size * (ratio + i)`, and `norm` is `size * (1 + ratio**2)`.
typedef struct { vm steep; vf ratio, norm; } divisor;

TC_INLINE divisor divisor_of(vc z) {
    vm steep = v_lt(v_abs(z.re), v_abs(z.im));
    vf size = v_select(steep, z.im, z.re), other = v_select(steep, z.re, z.im), ratio = v_div(other, size);
    divisor d = {steep, ratio, v_add(size, v_mul(other, ratio))};
    return d;
}

TC_INLINE vc quotient_by(vc a, divisor d) {
    vf of_re = v_select(d.steep, d.ratio, K(1)), of_im = v_select(d.steep, K(1), d.ratio);
    vc top = {v_add(v_mul(a.re, of_re), v_mul(a.im, of_im)), v_sub(v_mul(a.im, of_re), v_mul(a.re, of_im))};
    return complex_times_real(top, v_div(K(1), d.norm));
}

// A power of two that moves a number away from the ends of the range.
TC_INLINE vf away_from_ends(vc z) {
    vf size = larger_part(z);
    return v_select(v_gt(size, K(REAL_MAX / 16)), K(1.0 / 16), v_select(v_lt(size, K(REAL_MIN)), K(4 * INTEGRAL_FROM), K(1)));
}

// Mends the lanes that divide by zero, and those where a step overflowed.
TC_OUTLINE vc mended_quotient(vc a, vc b, vc quotient, vf norm) {
    vf of_a = away_from_ends(a), of_b = away_from_ends(b);
    vc scaled = quotient_by(complex_times_real(a, of_a), divisor_of(complex_times_real(b, of_b)));
    vm overflowed = m_and(m_and(complex_isfinite(a), complex_isfinite(b)), m_or(m_not(complex_isfinite(quotient)), v_isinf(norm)));
    quotient = complex_where(overflowed, complex_times_real(scaled, v_div(of_b, of_a)), quotient);
    return complex_where(complex_equal(b, complex_of(K(0), K(0))), complex_times_real(a, V_INFINITY), quotient);
}

TC_INLINE int is_doubtful(vc quotient, vf norm) {
    return !m_all(v_isfinite(v_add(v_add(quotient.re, quotient.im), norm)));
}

TC_INLINE vc complex_divide(vc a, vc b) {
    divisor d = divisor_of(b);
    vc quotient = quotient_by(a, d);
    return RARELY(is_doubtful(quotient, d.norm)) ? mended_quotient(a, b, quotient, d.norm) : quotient;
}

TC_INLINE vc complex_reciprocal(vc z) {
    divisor d = divisor_of(z);
    vc inverse = {v_div(v_select(d.steep, d.ratio, K(1)), d.norm), v_div(v_neg(v_select(d.steep, K(1), d.ratio)), d.norm)};
    vm is_off = m_and(v_isinf(d.norm), complex_isfinite(z));
    if (TC_RECIPROCAL_IS_INFINITE) is_off = m_or(is_off, complex_equal(z, complex_of(K(0), K(0))));
    if (!RARELY(m_any(is_off))) return inverse;
    return complex_where(is_off, mended_quotient(complex_of(K(1), K(0)), z, inverse, d.norm), inverse);
}

// The cosine and the sine of an angle within an eighth of a turn of zero.
typedef struct { wide cosine, sine; } direction;

TC_INLINE direction direction_of(wide angle) {
    vf r = angle.hi, z = v_mul(r, r), half = v_mul(r, K(-0.5)), head = v_fma(half, r, K(1));
    vf lost = v_nmuladd(r, angle.lo, v_fma(half, r, v_sub(K(1), head)));
    direction d = {wide_of(head, v_muladd(v_mul(z, z), POLY(z, NEAR_COS_POLY), lost)),
                   wide_of(r, v_muladd(v_mul(r, z), POLY(z, NEAR_SIN_POLY), v_mul(angle.lo, head)))};
    return d;
}

// length * exp(i angle), for an angle reduced by quarter turns from one that had the sign of `y`.
TC_INLINE vc from_polar(vf length, reduced_angle angle, vf y) {
    direction d = direction_of(angle.rest);
    vf along = v_fma(length, d.cosine.hi, v_mul(length, d.cosine.lo)), across = v_fma(length, d.sine.hi, v_mul(length, d.sine.lo));
    vm even = i_eq(i_and(angle.count, KI(1)), KI(0));
    vi half_turn = i_and(i_shl(angle.count, TC_BITS - 2), KI(SIGN_BIT));
    return complex_of(flip_sign(v_select(even, along, v_neg(across)), half_turn),
                      flip_sign(v_select(even, across, along), i_xor(half_turn, sign_bit(y))));
}

// Within this distance of zero, exp(x) times the low part of a cosine keeps its accuracy.
#define COMPLEX_EXP_ORDINARY BY_WIDTH(70, 670)

// A part may be finite although exp(x) is not, since a sine can be subnormal.
TC_OUTLINE vc exp_of_anything(vc z) {
    vf size = v_abs(z.im);
    reduced_angle angle = reduce_large_lanes(size, reduce_by_half_pi(size), 0, 2);
    vf x = at_most(at_least(z.re, -EXP_SATURATED), BY_WIDTH(200, 1500));
    whole n = nearest_whole(x, LOG2_E);
    vf rest = v_muladd(n.value, K(-LN2_LO), v_fma(n.value, K(-LN2_HI), x));
    vf first = at_most(at_least(n.value, -BY_WIDTH(102, 968)), BY_WIDTH(102, 968)), second = v_sub(n.value, first);
    vc near = from_polar(v_mul(exp_reduced(rest), two_to_real(first)), angle, z.im);
    vc result = {scale(near.re, second), scale(near.im, second)};

    result.im = v_select(v_eq(size, K(0)), z.im, result.im);
    vm limit = m_and(v_isinf(z.re), m_not(v_isfinite(size))), vanishes = v_lt(z.re, K(0));
    return complex_where(limit, complex_where(vanishes, complex_of(K(0), v_copysign(K(0), z.im)), complex_of(z.re, V_NAN)), result);
}

TC_INLINE vc complex_exp(vc z) {
    vf size = v_abs(z.im);
    if (RARELY(!m_all(m_and(v_le(v_abs(z.re), K(COMPLEX_EXP_ORDINARY)), v_le(size, K(ANGLE_ORDINARY)))))) return exp_of_anything(z);
    return from_polar(exp_ordinary(z.re), reduce_by_half_pi(size), z.im);
}

// The sizes of a number's parts, divided by 2**exponent so that their squares are normal numbers.
typedef struct { vf larger, smaller, exponent; } balanced;

// A NaN ends up in one or the other.
TC_INLINE balanced unbalanced(vc z) {
    vf x = v_abs(z.re), y = v_abs(z.im);
    balanced sizes = {v_max(x, y), v_min(y, x), K(0)};
    return sizes;
}

#define SQUARES_FIT BY_WIDTH(0x1p50, 0x1p450)

TC_INLINE int is_balanced(balanced sizes) {
    vm fits = m_and(v_le(sizes.larger, K(SQUARES_FIT)), v_ge(sizes.larger, K(1 / SQUARES_FIT)));
    return m_all(m_and(fits, v_le(sizes.smaller, sizes.larger)));
}

TC_INLINE balanced balance(vc z) {
    const real shift = BY_WIDTH(90, 600);
    balanced sizes = unbalanced(z);
    vf exponent = v_select(v_gt(sizes.larger, K(SQUARES_FIT)), v_splat(shift),
                           v_select(v_lt(sizes.larger, K(1 / SQUARES_FIT)), v_splat(-shift), K(0)));
    vf factor = two_to_real(v_neg(exponent));
    balanced scaled = {v_mul(sizes.larger, factor), v_mul(sizes.smaller, factor), exponent};
    return scaled;
}

// The sum of squares loses nothing where it is close to 1, and its logarithm close to 0.
TC_INLINE vf log_of_modulus(balanced sizes) {
    wide large = two_product(sizes.larger, sizes.larger), small = two_product(sizes.smaller, sizes.smaller);
    wide high = ordered_sum(large.hi, small.hi), low = two_sum(large.lo, small.lo);
    vf sum = v_add(high.hi, v_add(high.lo, low.hi));
    vf lost = v_add(v_add(v_add(v_sub(high.hi, sum), high.lo), low.hi), low.lo);
    factored parts = factor_normal(sum);
    parts.exponent = v_muladd(sizes.exponent, K(2), parts.exponent);
    return v_mul(log_plus(parts, v_div(lost, sum)), K(0.5));
}

TC_OUTLINE vf log_of_any_modulus(vc z) {
    vf result = v_select(v_eq(larger_part(z), K(0)), v_neg(V_INFINITY), log_of_modulus(balance(z)));
    return v_select(complex_isinf(z), V_INFINITY, v_select(complex_isnan(z), V_NAN, result));
}

TC_INLINE vc complex_log(vc z) {
    balanced sizes = unbalanced(z);
    return complex_of(RARELY(!is_balanced(sizes)) ? log_of_any_modulus(z) : log_of_modulus(sizes), complex_angle(z));
}

// The size of the larger part of the square root: sqrt((|x| + |z|) / 2).
TC_INLINE vf larger_of_root(vc z, balanced sizes) {
    vf modulus = v_sqrt(v_muladd(sizes.larger, sizes.larger, v_mul(sizes.smaller, sizes.smaller)));
    vf x = v_select(v_lt(v_abs(z.re), v_abs(z.im)), sizes.smaller, sizes.larger);
    return v_sqrt(v_mul(v_add(x, modulus), K(0.5)));
}

TC_INLINE vf smaller_of_root(vc z, vf larger) {
    return v_select(v_eq(z.re, K(0)), larger, v_div(v_abs(z.im), v_add(larger, larger)));
}

TC_INLINE vc root_of(vc z, vf larger, vf smaller) {
    vm left = v_lt(z.re, K(0));
    return complex_of(v_select(left, smaller, larger), v_copysign(v_select(left, larger, smaller), z.im));
}

TC_OUTLINE vc root_of_anything(vc z) {
    balanced sizes = balance(z);
    vf larger = v_mul(larger_of_root(z, sizes), two_to_real(v_mul(sizes.exponent, K(0.5))));
    larger = v_select(complex_isinf(z), V_INFINITY, larger);
    return root_of(z, larger, v_select(v_isinf(z.im), V_INFINITY, smaller_of_root(z, larger)));
}

TC_INLINE vc complex_sqrt(vc z) {
    balanced sizes = unbalanced(z);
    if (RARELY(!is_balanced(sizes))) return root_of_anything(z);
    vf larger = larger_of_root(z, sizes);
    return root_of(z, larger, smaller_of_root(z, larger));
}
