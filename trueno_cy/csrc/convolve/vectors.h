// Correlation of vectors. Outputs and weights that are both a cache line apart share their loads of x.
#pragma once
#include "common/numbers.h"
#include "convolve.h"

enum { TILE_LINES = TC_VECTOR_TILE / LINE, PER_LINE = LINE / SIZE, SHARING = 4 };

TC_INLINE void add_taps(nx *sums, int lines, const char *x, const char *weights, int taps) {
    nx weight[SHARING];
    TC_UNROLL
    for (int tap = 0; tap < taps; tap++) weight[tap] = x_splat(number_at(weights + tap * LINE));
    TC_UNROLL
    for (int line = 0; line < lines + taps - 1; line++) {
        nx elements = x_load(x + line * LINE);
#if defined(TC_TARGET_avx2) || defined(TC_TARGET_avx512)
        if (taps > 1) __asm__("" : "+v"(elements));  // or gcc would load it anew for each use
#endif
        TC_UNROLL
        for (int tap = 0; tap < taps; tap++)
            if (0 <= line - tap && line - tap < lines) sums[line - tap] = x_muladd(weight[tap], elements, sums[line - tap]);
    }
}

TC_INLINE void correlate_lines(int lines, const char *x, const char *weights, ptrdiff_t taps, char *out) {
    for (ptrdiff_t at = 0; at < LINE; at += NATIVE_BYTES) {
        nx sums[2 * TILE_LINES];
        TC_UNROLL
        for (int line = 0; line < lines; line++) sums[line] = x_splat(0);
        for (ptrdiff_t first = 0; first < taps; first += SHARING * PER_LINE) {
            ptrdiff_t tap = first;
            TC_UNROLL
            for (int sharing = SHARING; sharing > 0; sharing--)
                for (; tap < first + PER_LINE && tap + (sharing - 1) * PER_LINE < taps; tap++)
                    add_taps(sums, lines, x + at + tap * SIZE, weights + tap * SIZE, sharing);
        }
        TC_UNROLL
        for (int line = 0; line < lines; line++) x_store(out + at + line * LINE, sums[line]);
    }
}

static void correlate_vectors(const char *x, const char *weights, ptrdiff_t taps, char *out, ptrdiff_t bytes) {
    ptrdiff_t at = 0;
#if TC_REAL && (defined(TC_TARGET_avx512) || defined(TC_TARGET_neon))  // which have the registers for two tiles
    for (; at + 2 * TC_VECTOR_TILE <= bytes; at += 2 * TC_VECTOR_TILE) correlate_lines(2 * TILE_LINES, x + at, weights, taps, out + at);
#endif
    for (; at < bytes; at += TC_VECTOR_TILE) correlate_lines(TILE_LINES, x + at, weights, taps, out + at);
}
