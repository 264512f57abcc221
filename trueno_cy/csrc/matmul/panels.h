// Copies that bring a block of a factor into the form in which the tiles read it.
#pragma once
#include "tiles.h"

enum { TERMS_AT_ONCE = 4 };

static void pack(char *to, ptrdiff_t panel_step, const char *from, ptrdiff_t term_stride, ptrdiff_t terms,
                 ptrdiff_t columns) {
    const ptrdiff_t panels = columns * SIZE / PANEL_BYTES;
    // A few rows at a time are few enough streams for the prefetcher, and make longer writes than one.
    for (ptrdiff_t first = 0; first < terms && panels; first += TERMS_AT_ONCE) {
        const ptrdiff_t last = first + TERMS_AT_ONCE < terms ? first + TERMS_AT_ONCE : terms;
        for (ptrdiff_t panel = 0; panel < panels; panel++) {
            for (ptrdiff_t term = first; term < last; term++) {
                const char *source = from + term * term_stride + panel * PANEL_BYTES;
                EACH_VECTOR(VECTORS) {
                    if (v * NATIVE_BYTES % LINE == 0) __builtin_prefetch(source + 2 * TERMS_AT_ONCE * term_stride + v * NATIVE_BYTES);
                    x_store(to + panel * panel_step + term * PANEL_BYTES + v * NATIVE_BYTES, x_load(source + v * NATIVE_BYTES));
                }
            }
        }
    }
    to += panels * panel_step, from += panels * PANEL_BYTES, columns -= panels * PANEL_BYTES / SIZE;
#define EACH_TERM for (ptrdiff_t term = 0; term < terms; term++)
    for (; columns >= NATIVE_LANES; columns -= NATIVE_LANES, to += NATIVE_BYTES, from += NATIVE_BYTES)
        EACH_TERM x_store(to + term * PANEL_BYTES, x_load(from + term * term_stride));
    if (columns) EACH_TERM x_store(to + term * PANEL_BYTES, x_splat(0));
    EACH_HALF(if (columns & half) {
        EACH_TERM memcpy(to + term * PANEL_BYTES, from + term * term_stride, half * SIZE);
        to += half * SIZE, from += half * SIZE;
    })
#undef EACH_TERM
}

TC_INLINE void centre_rows(char *to, const char *from, ptrdiff_t row_stride, ptrdiff_t rows, ptrdiff_t columns,
                           const tc_centring *centring, int across) {
    const char *const scale = centring->scale, *const middle = centring->centre, *const residue = centring->residue;
    for (ptrdiff_t row = 0; row < rows; row++, from += row_stride, to += columns * SIZE) {
#define ONE(entries) number_at(entries + (across ? at : row * SIZE))
#define MANY(entries) (across ? x_load(entries + at) : x_splat(ONE(entries)))
        ptrdiff_t at = 0;
        for (; at + NATIVE_BYTES <= columns * SIZE; at += NATIVE_BYTES)
            x_store(to + at, x_load(from + at) * MANY(scale) - MANY(middle) - MANY(residue));
        for (; at < columns * SIZE; at += SIZE)
            put_number(to + at, number_at(from + at) * ONE(scale) - ONE(middle) - ONE(residue));
#undef ONE
#undef MANY
    }
}

static void centre(char *to, const char *from, ptrdiff_t row_stride, ptrdiff_t rows, ptrdiff_t columns,
                   const tc_centring *centring, int across) {
    if (across) centre_rows(to, from, row_stride, rows, columns, centring, 1);
    else centre_rows(to, from, row_stride, rows, columns, centring, 0);
}
