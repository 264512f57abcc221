// Signs, classes, polynomials and powers of two.
#define V_INFINITY v_from_bits(KI(INFINITY_BITS))
#define V_NAN v_from_bits(KI(INFINITY_BITS | (word)1 << (FRACTION_BITS - 1)))
// Below this size x * x is lost beside 1.
#define NEGLIGIBLE BY_WIDTH(0x1p-13, 0x1p-27)

TC_INLINE vi sign_bit(vf x) { return i_and(v_bits(x), KI(SIGN_BIT)); }
TC_INLINE vm has_sign_bit(vf x) { return i_lt_signed(v_bits(x), KI(0)); }
TC_INLINE vf flip_sign(vf x, vi sign) { return v_from_bits(i_xor(v_bits(x), sign)); }
TC_INLINE vf v_abs(vf x) { return v_from_bits(i_and(v_bits(x), KI(~SIGN_BIT))); }
TC_INLINE vf v_copysign(vf x, vf from) { return flip_sign(v_abs(x), sign_bit(from)); }

TC_INLINE vm v_gt(vf a, vf b) { return v_lt(b, a); }
TC_INLINE vm v_ge(vf a, vf b) { return v_le(b, a); }
TC_INLINE vm v_isnan(vf x) { return v_ne(x, x); }
TC_INLINE vm v_isinf(vf x) { return v_eq(v_abs(x), V_INFINITY); }
TC_INLINE vm v_isfinite(vf x) { return v_lt(v_abs(x), V_INFINITY); }

// These let NaN through.
TC_INLINE vf at_most(vf x, real limit) { return v_min(v_splat(limit), x); }
TC_INLINE vf at_least(vf x, real limit) { return v_max(v_splat(limit), x); }
TC_INLINE vf zero_where(vm m, vf x) { return v_from_bits(i_select(m, KI(0), v_bits(x))); }

// c - a * b, implemented as v_muladd and v_fma are.
TC_INLINE vf v_nmuladd(vf a, vf b, vf c) { return v_muladd(v_neg(a), b, c); }
TC_INLINE vf v_nfma(vf a, vf b, vf c) { return v_fma(v_neg(a), b, c); }

TC_INLINE vf horner(vf x, const real *coefficients, int count) {
    vf sum = v_splat(coefficients[count - 1]);
    TC_UNROLL
    for (int i = count - 2; i >= 0; i--) sum = v_muladd(sum, x, v_splat(coefficients[i]));
    return sum;
}

// Horner's rule on pairs of terms: half as long a chain, for slightly larger roundings.
TC_INLINE vf paired_horner(vf x, const real *coefficients, int count) {
    vf square = v_mul(x, x), sum = v_splat(coefficients[count - 1]);
    if (count % 2 == 0) sum = v_muladd(sum, x, v_splat(coefficients[count - 2]));
    TC_UNROLL
    for (int i = (count - 1) / 2 * 2 - 2; i >= 0; i -= 2)
        sum = v_muladd(sum, square, v_muladd(x, v_splat(coefficients[i + 1]), v_splat(coefficients[i])));
    return sum;
}

// The polynomial whose coefficients are table[first], table[first + 1], ...
#define POLY_FROM(x, table, first) horner(x, table + (first), sizeof table / sizeof *table - (first))
#define PAIRED_POLY(x, table) paired_horner(x, table, sizeof table / sizeof *table)
#define POLY(x, table) POLY_FROM(x, table, 0)

// An integer, as a real and as the low bits of `rounded`.
typedef struct { vf value, rounded; } whole;

TC_INLINE whole whole_of(vf rounded) {
    whole n = {v_sub(rounded, K(ROUNDER + EXPONENT_BIAS)), rounded};
    return n;
}

// The integer nearest to x * factor. Its low bits carry the exponent bias, ready for two_to.
TC_INLINE whole nearest_whole(vf x, real factor) {
    return whole_of(v_muladd(x, v_splat(factor), K(ROUNDER + EXPONENT_BIAS)));
}

// 2**n, which must be a normal number.
TC_INLINE vf two_to(whole n) { return v_from_bits(i_shl(v_bits(n.rounded), FRACTION_BITS)); }
TC_INLINE vf two_to_real(vf n) { return two_to(whole_of(v_add(n, K(ROUNDER + EXPONENT_BIAS)))); }

// x * 2**n over twice the range of exponents, rounded once if x is of ordinary size.
TC_INLINE vf scale(vf x, vf n) {
    whole half = nearest_whole(n, 0.5);
    return v_mul(v_mul(x, two_to(half)), two_to_real(v_sub(n, half.value)));
}

// x = mantissa * 2**exponent, with the mantissa between sqrt(1/2) and sqrt(2).
typedef struct { vf mantissa, exponent; } factored;

TC_INLINE factored factor_normal(vf x) {
    vi lowest = v_bits(K(SQRT_HALF));
    vi shifted = i_add(v_bits(x), i_sub(v_bits(K(1)), lowest));
    vf biased = v_from_bits(i_or(i_shr(shifted, FRACTION_BITS), v_bits(K(INTEGRAL_FROM))));
    factored parts = {v_from_bits(i_add(i_and(shifted, KI(FRACTION_MASK)), lowest)),
                      v_sub(biased, K(INTEGRAL_FROM + EXPONENT_BIAS))};
    return parts;
}

TC_INLINE factored factor_positive(vf x) {
    vm subnormal = v_lt(x, K(REAL_MIN));
    factored parts = factor_normal(v_mul(x, v_select(subnormal, K(INTEGRAL_FROM), K(1))));
    parts.exponent = v_sub(parts.exponent, v_select(subnormal, K(FRACTION_BITS), K(0)));
    return parts;
}

// One comparison: the sum wraps every other bit pattern above those from `first` to before `end`.
TC_INLINE vm has_bits_in(vf x, word first, word end) {
    return i_lt_signed(i_add(v_bits(x), KI(SIGN_BIT - first)), KI(SIGN_BIT + end - first));
}

TC_INLINE vm is_positive_normal(vf x) { return has_bits_in(x, FRACTION_MASK + 1, INFINITY_BITS); }
TC_INLINE vm is_subnormal(vf x) { return has_bits_in(v_abs(x), 1, FRACTION_MASK + 1); }
