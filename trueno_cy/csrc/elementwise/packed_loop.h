// The elementwise loop of the integers of 8 and 16 bits.
//
// It takes int32's body one lane at a time, and wraps the result. The compiler sees which bits matter,
// and fills its registers with the narrow elements.
#pragma once
#include <string.h>

#include "common/fp_flags.h"
#include "narrow.h"

enum { IS_SIGNED = TC_SIGNED, LARGEST = (1 << TC_ELEMENT_BITS) - 1, LOWEST = IS_SIGNED ? -(LARGEST + 1) / 2 : 0 };
#undef TC_SIGNED
#define TC_SIGNED 1
#define TC_ONE_LANE
#include "math/integer.h"

extern const tc_elementwise_kernel TC_NAME(TC_FOR_TARGET(tc_elementwise), int32)[];

typedef TC_NAME(TC_DTYPE, t) element;
typedef element __attribute__((aligned(1), may_alias)) stored_element;
typedef uint32_t __attribute__((aligned(1), may_alias)) stored_word;

#define AT(place) ((stored_element *)(place))[i]

#undef LOAD_mask
#undef STORE_mask
#define LOAD_narrow(from) KI(AT(from))
#define LOAD_mask(from) m_load(from + i)
#define STORE_narrow(to, x) AT(to) = (element)(x).part[0]
#define STORE_mask(to, m) m_store(to + i, m)
#define SIZE_narrow (TC_ELEMENT_BITS / 8)

// gcc computes these in 32 bits unless each step is wrapped as it is written.
TC_INLINE vi narrow_negative(vi x) { return KI((element)-(element)x.part[0]); }
TC_INLINE vi narrow_invert(vi x) { return KI((element)~(element)x.part[0]); }
TC_INLINE vi narrow_abs(vi x) { return IS_SIGNED ? op_maximum(x, narrow_negative(x)) : x; }
TC_INLINE vi narrow_clip(vi x, vi low, vi high) {
    const element a = (element)x.part[0], b = (element)low.part[0], c = (element)high.part[0], raised = a > b ? a : b;
    return KI(raised < c ? raised : c);
}
TC_INLINE vi narrow_shift(vi value, vi places, int leftward) {
    const element x = (element)value.part[0], beyond = (element)(leftward || x >= 0 ? 0 : -1);
    const uint16_t count = (uint16_t)places.part[0];
    const element shifted = (element)(leftward ? (uint16_t)x << (count & 15) : x >> (count & 15));
    return KI(count < TC_ELEMENT_BITS ? shifted : beyond);
}
#define op_left_shift(...) narrow_shift(__VA_ARGS__, 1)
#define op_right_shift(...) narrow_shift(__VA_ARGS__, 0)
#define op_negative narrow_negative
#define op_invert narrow_invert
#define op_abs narrow_abs
#define op_clip narrow_clip

// No target shifts bytes, so these shift words and drop the bits that reach a neighbour.
TC_INLINE void shift_all(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps, int leftward) {
    const uint32_t ones = UINT32_MAX / LARGEST, asked = (uint32_t)*(const stored_element *)inputs[1];
    const int count = asked < TC_ELEMENT_BITS ? (int)asked : TC_ELEMENT_BITS;
    const uint32_t kept = ones * (leftward ? LARGEST << count & LARGEST : LARGEST >> count);
    EACH_STEP(NARROW_WIDTH * SIZE_narrow, INDEPENDENT for (int i = 0; i < NARROW_WIDTH * SIZE_narrow / 4; i++) {
        uint32_t x = ((const stored_word *)a)[i], negative = IS_SIGNED ? x >> (TC_ELEMENT_BITS - 1) & ones : 0;
        uint32_t signs = (negative << TC_ELEMENT_BITS) - negative;
        ((stored_word *)out)[i] = leftward ? x << count & kept : ((x ^ signs) >> count & kept) ^ signs;
    })
}

TC_INLINE uint16_t upper_half(uint16_t a, uint16_t b) { return (uint16_t)((uint32_t)a * b >> 16); }

// Granlund and Montgomery's division by a product, for one divisor above 1. The floor of a negative
// number's quotient is the complement of its complement's.
TC_INLINE void divide_all(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps, int leaves_rest) {
    const element divisor = *(const stored_element *)inputs[1];
    const int shift = (31 - __builtin_clz((unsigned)divisor - 1)) & 15;
    const uint16_t factor = (uint16_t)((TC_ELEMENT_BITS == 8 ? 0xFFFFu : ((2u << shift) - divisor) << 16) / divisor + 1);
    EACH_STEP(NARROW_WIDTH * SIZE_narrow, EACH_ELEMENT(
        element x = AT(a), signs = (element)(x < 0 ? -1 : 0);
        uint16_t size = (uint16_t)(x ^ signs), quotient = upper_half(size, factor);
        if (TC_ELEMENT_BITS == 16) quotient = (uint16_t)(((uint16_t)(size - quotient) >> 1) + quotient) >> shift;
        AT(out) = (element)(leaves_rest ? x - (quotient ^ signs) * divisor : quotient ^ signs)))
}

// The one quotient that fits an int32 but not the dtype.
TC_INLINE void flag_overflow(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps) {
    element found = 0;
    EACH_STEP(0, EACH_ELEMENT(found |= (AT(a) == LOWEST) & (AT(b) == (element)-1)))
    if (found) tc_set_flags(TC_OVERFLOW);
}

// One count or divisor for all has a quicker way. Bodies that branch do not vectorise, so they run as int32.
TC_INLINE int run_otherwise(int row, const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps) {
    const int shifts = row == ROW_left_shift || row == ROW_right_shift, divides = row == ROW_floor_divide || row == ROW_remainder;
    if (shifts && !advances[1]) {
        shift_all(inputs, advances, out, steps, row == ROW_left_shift);
    } else if (divides && !advances[1] && *(const stored_element *)inputs[1] > 1) {
        divide_all(inputs, advances, out, steps, row == ROW_remainder);
    } else if (divides || row == ROW_power) {
        if (row == ROW_floor_divide && IS_SIGNED) flag_overflow(inputs, advances, out, steps);
        run_widened(&TC_NAME(TC_FOR_TARGET(tc_elementwise), int32)[row], TC_NAME(TC, TC_DTYPE), TC_int32, inputs, advances, out, steps);
    } else {
        return 0;
    }
    return 1;
}

#define WIDTH(kind) NARROW_WIDTH
#define LOOP(row, name, arity, first, kind, result)                \
    if (run_otherwise(row, inputs, advances, out, steps)) return; \
    EACH_STEP(NARROW_WIDTH * SIZE_##result, EACH_ELEMENT(STORE_##result(out, op_##name(ARGUMENTS_##arity(first, kind)))))
