// Every operation on bools, four to a 32-bit lane. Any byte but zero is true.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include "../simd/simd.h"

#define ALL_TRUE KI(0x01010101)

// Adding 0x7F carries into a byte's top bit if any of the other seven is set.
TC_INLINE vi truth(vi bytes) {
    vi carried = i_add(i_and(bytes, KI(0x7F7F7F7F)), KI(0x7F7F7F7F));
    return i_and(i_shr(i_or(carried, bytes), 7), ALL_TRUE);
}

TC_INLINE vi op_logical_and(vi a, vi b) { return i_and(truth(a), truth(b)); }
TC_INLINE vi op_logical_or(vi a, vi b) { return truth(i_or(a, b)); }
TC_INLINE vi op_logical_not(vi x) { return i_xor(truth(x), ALL_TRUE); }
TC_INLINE vi op_bitwise_and(vi a, vi b) { return op_logical_and(a, b); }
TC_INLINE vi op_bitwise_or(vi a, vi b) { return op_logical_or(a, b); }
TC_INLINE vi op_bitwise_xor(vi a, vi b) { return i_xor(truth(a), truth(b)); }
TC_INLINE vi op_invert(vi x) { return op_logical_not(x); }

TC_INLINE vi op_add(vi a, vi b) { return op_logical_or(a, b); }
TC_INLINE vi op_multiply(vi a, vi b) { return op_logical_and(a, b); }
TC_INLINE vi op_abs(vi x) { return truth(x); }
TC_INLINE vi op_minimum(vi a, vi b) { return op_logical_and(a, b); }
TC_INLINE vi op_maximum(vi a, vi b) { return op_logical_or(a, b); }
TC_INLINE vi op_clip(vi x, vi low, vi high) { return op_minimum(op_maximum(x, low), high); }

TC_INLINE vi op_not_equal(vi a, vi b) { return op_bitwise_xor(a, b); }
TC_INLINE vi op_equal(vi a, vi b) { return i_xor(op_not_equal(a, b), ALL_TRUE); }
TC_INLINE vi op_less(vi a, vi b) { return i_and(op_logical_not(a), truth(b)); }
TC_INLINE vi op_less_equal(vi a, vi b) { return i_or(op_logical_not(a), truth(b)); }
TC_INLINE vi op_greater(vi a, vi b) { return op_less(b, a); }
TC_INLINE vi op_greater_equal(vi a, vi b) { return op_less_equal(b, a); }
TC_INLINE vi op_where(vi condition, vi x, vi y) { return i_or(op_logical_and(condition, x), op_less(condition, y)); }
