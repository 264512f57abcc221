// Rounding a row of activations to int8, in the form that the kernels of `codes.h` read.
#pragma once
#include "crossed.h"

enum { STEP_VECTORS = TC_STEP / NATIVE_LANES, STEPS_AT_ONCE = 16 };

TC_INLINE int step_size(int crossed) { return crossed ? sizeof(crossed_rounded) : sizeof(tc_rounded); }
static int rounded_bytes(const tc_layer *layer) { return step_size(layer->tiled && crosses(layer->w.format, layer->fused)); }

// Magnitudes are compared by their bits, so that a NaN wins.
TC_INLINE float largest_of_step(const float *x) {
    ni largest = n_bits(n_abs(load(x)));
    EACH_IF_FAST(v, STEP_VECTORS - 1) largest = greater_bits(largest, n_bits(n_abs(load(x + (v + 1) * NATIVE_LANES))));
    EACH_HALF(largest = greater_bits(largest, exchanged(largest, half));)
    return first_lane(n_from_bits(largest));
}

// The maxima come first, in a loop of their own: one long chain of instructions would not overlap with the next.
static void round_row(const tc_layer *layer, ptrdiff_t row, const char *reals) {
    const int format = layer->w.format, size = rounded_bytes(layer), together = layer->tiled ? TC_ROWS_AT_ONCE : 1;
    const word offset = offset_of(format, layer->fused);
    char *next = (char *)layer->x + (row & -together) * layer->x_row + (row & (together - 1)) * size;
    const float *x = (const float *)reals;
    for (ptrdiff_t left = layer->w.columns / TC_STEP; left > 0; left -= STEPS_AT_ONCE) {
        const ptrdiff_t steps = lesser(left, STEPS_AT_ONCE);
        float largest[STEPS_AT_ONCE];
        for (ptrdiff_t step = 0; step < steps; step++) largest[step] = largest_of_step(x + step * TC_STEP);
        for (ptrdiff_t step = 0; step < steps; step++, next += together * size, x += TC_STEP) {
            tc_rounded *to = (tc_rounded *)next;
            const nf divisor = n_from_bits(greater_bits(n_bits(n_splat(largest[step])), n_splat_int(1)));
            ni codes[STEP_VECTORS];
            EACH_IF_FAST(v, STEP_VECTORS) codes[v] = activation_code(load(x + v * NATIVE_LANES), divisor);
            to->scale = activation_scale(largest[step]);
            store_codes(to->quads, codes);
            if (size != sizeof(tc_rounded)) {
                cross_rounded((crossed_rounded *)to);
            } else if (offset || has_minimum(format)) {
                const word sum = sum_of(codes, STEP_VECTORS), early = groups_of(format) == 2 ? sum_of(codes, STEP_VECTORS / 2) : sum;
                to->starts[0] = (int32_t)(-offset * early), to->starts[1] = (int32_t)(-offset * (sum - early));
                to->sum = to->scale * (float)(int32_t)sum;
            }
        }
    }
}
