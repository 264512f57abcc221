// The floating-point errors of rounding to float16, free of branches as the conversions are.
#pragma once
#include "fp_flags.h"
#include "float16.h"

static inline int float16_errors(float x) {
    int32_t size = (int32_t)(bits_of_float(x) & 0x7FFFFFFFu);
    int overflows = (size >= (int32_t)bits_of_float(65520.0f)) & (size < 0x7F800000);
    float tiny = float_of_bits(size < (int32_t)bits_of_float(0x1p-14f) ? (uint32_t)size : 0);
    return overflows * TC_OVERFLOW | ((tiny + 0.5f) - 0.5f != tiny) * TC_UNDERFLOW;
}
