// A step of the weights' codes, as the kernels on rounded activations read it.
#pragma once
#include "strips.h"

TC_INLINE int kind_of(int format) {
    return format == TC_q8_0 ? ANY_SIGNED : format == TC_q4_0 || format == TC_q4_1 || format == TC_q4_k ? BELOW_16 : BELOW_128;
}

TC_INLINE int offset_of(int format, int fused) { return format == TC_q8_0 && fused ? FUSED_OFFSET : zero_of(format); }

TC_INLINE ni operand_of(int format, int fused, fields f, int step, int quad) {
    return codes_of(format, f, step, quad) ^ (format == TC_q8_0 ? 0x01010101u * offset_of(format, fused) : 0);
}

TC_INLINE ni exchanged(ni x, int distance) { return n_bits(n_exchange(n_from_bits(x), distance)); }

TC_INLINE word sum_of(const ni *parts, int vectors) {
    ni sum = parts[0];
    EACH_IF_FAST(v, vectors - 1) sum += parts[v + 1];
    EACH_HALF(sum += exchanged(sum, half);)
    return bits_of_float(first_lane(n_from_bits(sum)));
}

// A step of a strip, unpacked once for many rows of x.
typedef struct {
    ni operands[QUADS][TILE_VECTORS];
    nf scales[2][TILE_VECTORS];  // of each group, or the scale and the minimum
} unpacked_step;
