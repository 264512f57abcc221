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
