// Correlation of vectors. Outputs and weights that are both a cache line apart share their loads of x.
#pragma once
#include "common/numbers.h"
#include "convolve.h"

enum { LINES = TC_VECTOR_TILE / LINE, PER_LINE = LINE / SIZE, SHARING = 4 };

TC_INLINE void add_taps(nx sums[LINES], const char *x, const char *weights, int taps) {
    nx weight[SHARING];
    TC_UNROLL
    for (int tap = 0; tap < taps; tap++) weight[tap] = x_splat(number_at(weights + tap * LINE));
    TC_UNROLL
    for (int line = 0; line < LINES + taps - 1; line++) {
        const nx elements = x_load(x + line * LINE);
        TC_UNROLL
        for (int tap = 0; tap < taps; tap++)
            if (0 <= line - tap && line - tap < LINES) sums[line - tap] = x_muladd(weight[tap], elements, sums[line - tap]);
    }
}

static void correlate_vectors(const char *x, const char *weights, ptrdiff_t taps, char *out, ptrdiff_t bytes) {
    for (ptrdiff_t tile = 0; tile < bytes; tile += TC_VECTOR_TILE) {
        for (ptrdiff_t at = tile; at < tile + LINE; at += NATIVE_BYTES) {
            nx sums[LINES];
            TC_UNROLL
            for (int line = 0; line < LINES; line++) sums[line] = x_splat(0);
            for (ptrdiff_t first = 0; first < taps; first += SHARING * PER_LINE) {
                ptrdiff_t tap = first;
                TC_UNROLL
                for (int sharing = SHARING; sharing > 0; sharing--)
                    for (; tap < first + PER_LINE && tap + (sharing - 1) * PER_LINE < taps; tap++)
                        add_taps(sums, x + at + tap * SIZE, weights + tap * SIZE, sharing);
            }
            TC_UNROLL
            for (int line = 0; line < LINES; line++) x_store(out + at + line * LINE, sums[line]);
        }
    }
}
