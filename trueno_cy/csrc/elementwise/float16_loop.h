// The elementwise loop of float16: the kernel of float32, and one rounding.
#pragma once
#include "narrow.h"

extern const tc_elementwise_kernel TC_NAME(TC_FOR_TARGET(tc_elementwise), float32)[];

static void run_as_float32(int row, int reverses, const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps) {
    const char *const sources[] = {inputs[reverses], inputs[!reverses], inputs[2]};
    const ptrdiff_t strides[] = {advances[reverses], advances[!reverses], advances[2]};
    run_widened(&TC_NAME(TC_FOR_TARGET(tc_elementwise), float32)[row], TC_float16, TC_float32, sources, strides, out, steps);
}

typedef uint16_t __attribute__((aligned(1), may_alias)) stored_half;

// The sign is one bit, which needs no conversion.
static inline void change_signs(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps, uint16_t kept,
                                uint16_t flipped) {
    EACH_STEP(2 * NARROW_WIDTH, EACH_ELEMENT(((stored_half *)out)[i] = (((const stored_half *)a)[i] & kept) ^ flipped))
}

// The body takes two `reversed` arguments in the other order.
enum { SIZE_half = 2, SIZE_reversed = 2, REVERSES_half = 0, REVERSES_reversed = 1 };

#define WIDTH(kind) NARROW_WIDTH
#define LOOP(row, name, arity, first, kind, result)                                       \
    if (row == ROW_abs) change_signs(inputs, advances, out, steps, 0x7FFF, 0);            \
    else if (row == ROW_negative) change_signs(inputs, advances, out, steps, 0xFFFF, 0x8000); \
    else if (row == ROW_conjugate) change_signs(inputs, advances, out, steps, 0xFFFF, 0); \
    else run_as_float32(row, REVERSES_##kind, inputs, advances, out, steps);
