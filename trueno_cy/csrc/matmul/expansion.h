// Copies that make a complex factor real: see tc_complex_block.
#pragma once
#include "panels.h"

enum { PAIR = 2 * SIZE };

// The sign bit in every other lane, from lane `first` on.
TC_INLINE ni signs_from(int first) {
    static const word signs[] = {
#define FOUR_PAIRS SIGN_BIT, 0, SIGN_BIT, 0, SIGN_BIT, 0, SIGN_BIT, 0
        FOUR_PAIRS, FOUR_PAIRS, SIGN_BIT,
#undef FOUR_PAIRS
    };
    return n_load_int((const char *)(signs + first));
}

// Write each z to `first` and i z to `second`; or if `by_rows`, the conjugate of z and i times that.
TC_INLINE void expand_line(char *first, char *second, const char *from, ptrdiff_t stride, ptrdiff_t count, int by_rows) {
    ptrdiff_t at = 0;
    for (; NATIVE_LANES > 1 && stride == PAIR && at + NATIVE_BYTES <= count * PAIR; at += NATIVE_BYTES, from += NATIVE_BYTES) {
        const ni z = n_load_int(from), turned = n_bits(n_exchange(n_from_bits(z), 1));
        n_store_int(first + at, by_rows ? z ^ signs_from(1) : z);
        n_store_int(second + at, by_rows ? turned : turned ^ signs_from(0));
    }
    for (; at < count * PAIR; at += PAIR, from += stride) {
        const number re = number_at(from), im = number_at(from + SIZE);
        put_number(first + at, re), put_number(first + at + SIZE, by_rows ? -im : im);
        put_number(second + at, by_rows ? im : -im), put_number(second + at + SIZE, re);
    }
}

static void expand_to_panels(char *to, ptrdiff_t pitch, ptrdiff_t panel_step, const tc_complex_block *given) {
    const tc_complex_block b = *given;
    const ptrdiff_t width = pitch / PAIR;
    // Where the terms are the faster axis, a panel at a time keeps the lines of its columns in the cache.
    const ptrdiff_t at_once = b.column_stride == PAIR ? TERMS_AT_ONCE : b.terms;
    for (ptrdiff_t first = 0; first < b.terms; first += at_once) {
        char *panel = to;
        for (ptrdiff_t column = 0; column < b.columns; column += width, panel += panel_step) {
            for (ptrdiff_t term = first; term < first + at_once && term < b.terms; term++) {
                const char *const from = b.from + term * b.term_stride + column * b.column_stride;
                if (b.columns > width && b.column_stride == PAIR) fetch(from + 2 * TERMS_AT_ONCE * b.term_stride, PANEL_BYTES);
                expand_line(panel + 2 * term * pitch, panel + (2 * term + 1) * pitch, from, b.column_stride,
                            b.columns - column < width ? b.columns - column : width, 0);
            }
        }
    }
}

static void expand_to_rows(char *to, const tc_complex_block *b) {
    const ptrdiff_t pitch = b->terms * PAIR;
    for (ptrdiff_t column = 0; column < b->columns; column++, to += 2 * pitch)
        expand_line(to, to + pitch, b->from + column * b->column_stride, b->term_stride, b->terms, 1);
}
