// Every integer operation, for the width being compiled; TC_SIGNED is 0 or 1. Arithmetic wraps.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include "../simd/simd.h"

#define ALL_ONES KI(-1)

TC_INLINE vm i_lt(vi a, vi b) { return TC_SIGNED ? i_lt_signed(a, b) : i_lt_unsigned(a, b); }
TC_INLINE vm is_zero(vi x) { return i_eq(x, KI(0)); }
TC_INLINE vm is_negative(vi x) { return i_lt(x, KI(0)); }

TC_INLINE vi op_add(vi a, vi b) { return i_add(a, b); }
TC_INLINE vi op_subtract(vi a, vi b) { return i_sub(a, b); }
TC_INLINE vi op_multiply(vi a, vi b) { return i_mul(a, b); }
TC_INLINE vi op_square(vi x) { return i_mul(x, x); }
TC_INLINE vi op_fma(vi a, vi b, vi c) { return i_add(i_mul(a, b), c); }
TC_INLINE vi op_negative(vi x) { return i_sub(KI(0), x); }
TC_INLINE vi op_conjugate(vi x) { return x; }
TC_INLINE vi op_abs(vi x) { return i_select(is_negative(x), op_negative(x), x); }
TC_INLINE vi op_sign(vi x) { return i_select(is_negative(x), ALL_ONES, i_select(is_zero(x), x, KI(1))); }
TC_INLINE vi op_minimum(vi a, vi b) { return i_select(i_lt(a, b), a, b); }
TC_INLINE vi op_maximum(vi a, vi b) { return i_select(i_lt(b, a), a, b); }
TC_INLINE vi op_fmin(vi a, vi b) { return op_minimum(a, b); }
TC_INLINE vi op_fmax(vi a, vi b) { return op_maximum(a, b); }
TC_INLINE vi op_clip(vi x, vi low, vi high) { return op_minimum(op_maximum(x, low), high); }
TC_INLINE vi op_relu(vi x) { return op_maximum(x, KI(0)); }
TC_INLINE vi op_where(vm condition, vi x, vi y) { return i_select(condition, x, y); }

TC_INLINE vm op_equal(vi a, vi b) { return i_eq(a, b); }
TC_INLINE vm op_not_equal(vi a, vi b) { return m_not(i_eq(a, b)); }
TC_INLINE vm op_less(vi a, vi b) { return i_lt(a, b); }
TC_INLINE vm op_less_equal(vi a, vi b) { return m_not(i_lt(b, a)); }
TC_INLINE vm op_greater(vi a, vi b) { return i_lt(b, a); }
TC_INLINE vm op_greater_equal(vi a, vi b) { return m_not(i_lt(a, b)); }

// Negative exponents are refused before the kernel runs.
TC_INLINE vi op_power(vi base, vi exponent) {
    vi result = KI(1);
    for (; !m_all(is_zero(exponent)); exponent = i_shr(exponent, 1), base = i_mul(base, base))
        result = i_select(is_zero(i_and(exponent, KI(1))), result, i_mul(result, base));
    return result;
}

// Beside ROUNDER, the low bits of a real count integers of up to SHORT_BITS bits and a sign.
#define SHORT_BITS (FRACTION_BITS - 2)
TC_INLINE vi beyond_short(vi x) {
    return TC_SIGNED ? i_shr(i_add(x, KI((word)1 << SHORT_BITS)), SHORT_BITS + 1) : i_shr(x, SHORT_BITS);
}
TC_INLINE vf real_of_short(vi x) { return v_sub(v_from_bits(i_add(x, v_bits(K(ROUNDER)))), K(ROUNDER)); }
TC_INLINE vi short_of_real(vf x) { return i_sub(v_bits(v_add(x, K(ROUNDER))), v_bits(K(ROUNDER))); }

// The quotient toward zero, for a divisor that is not zero. No target divides integers in
// vectors, but the quotient of short ones is exact in reals of their width, and any of 32 bits in doubles.
TC_INLINE vi truncated_quotient(vi a, vi b) {
    if (m_all(is_zero(i_or(beyond_short(a), beyond_short(b)))))
        return short_of_real(v_trunc(v_div(real_of_short(a), real_of_short(b))));
    // Dividing the most negative number by -1 would trap.
    vm negate = TC_SIGNED ? i_eq(b, ALL_ONES) : is_zero(KI(1));
    word top[LANES], bottom[LANES];
    i_store(top, a), i_store(bottom, i_select(m_or(negate, is_zero(b)), KI(1), b));
    TC_KEEP_LOOP
    for (int lane = 0; lane < LANES; lane++) {
        signed_word x = (signed_word)top[lane], y = (signed_word)bottom[lane];
        if (TC_BITS == 64) top[lane] = TC_SIGNED ? (word)(x / y) : top[lane] / bottom[lane];
        else if (TC_SIGNED) top[lane] = (word)(signed_word)((double)x / (double)y);
        else top[lane] = (word)((double)top[lane] / (double)bottom[lane]);
    }
    return i_select(negate, op_negative(a), i_load(top));
}

TC_INLINE vi zero_if_by_zero(vi divisor, vi result) { return i_select(is_zero(divisor), KI(0), result); }

TC_INLINE vi op_div_total(vi a, vi b) {
    return i_select(is_zero(b), TC_SIGNED ? KI(0) : ALL_ONES, truncated_quotient(a, b));
}

TC_INLINE vi op_rem_total(vi a, vi b) {
    return zero_if_by_zero(b, i_sub(a, i_mul(truncated_quotient(a, b), b)));
}

TC_INLINE vi op_floor_divide(vi a, vi b) {
    vi quotient = truncated_quotient(a, b), rest = i_sub(a, i_mul(quotient, b));
    vm borrow = m_and(m_not(is_zero(rest)), is_negative(i_xor(rest, b)));
    return zero_if_by_zero(b, i_select(borrow, i_sub(quotient, KI(1)), quotient));
}

TC_INLINE vi op_remainder(vi a, vi b) { return zero_if_by_zero(b, i_sub(a, i_mul(op_floor_divide(a, b), b))); }

TC_INLINE vi op_mulhi(vi a, vi b) {
    word x[LANES], y[LANES];
    i_store(x, a), i_store(y, b);
    TC_KEEP_LOOP
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = (word)((TC_SIGNED ? (uint64_t)((int64_t)(int32_t)x[lane] * (int32_t)y[lane])
                                    : (uint64_t)x[lane] * y[lane]) >> 32);
    return i_load(x);
}

TC_INLINE vi op_abs_diff(vi a, vi b) { return i_sub(op_maximum(a, b), op_minimum(a, b)); }

// The limit on the side of x's sign.
TC_INLINE vi signed_limit(vi x) { return i_add(i_shr(x, TC_BITS - 1), KI(~SIGN_BIT)); }

TC_INLINE vi op_saturating_add(vi a, vi b) {
    vi sum = i_add(a, b);
    if (!TC_SIGNED) return i_select(i_lt(sum, a), ALL_ONES, sum);
    return i_select(is_negative(i_and(i_xor(sum, a), i_xor(sum, b))), signed_limit(a), sum);
}

TC_INLINE vi op_saturating_sub(vi a, vi b) {
    vi difference = i_sub(a, b);
    if (!TC_SIGNED) return i_select(i_lt(a, b), KI(0), difference);
    return i_select(is_negative(i_and(i_xor(a, b), i_xor(a, difference))), signed_limit(a), difference);
}

#include "bits.h"
