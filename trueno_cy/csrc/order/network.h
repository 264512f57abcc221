// A bitonic sorting network down the columns of a matrix, with a column in each lane.
//
// Every comparator sends the lesser key up. Rows past the last can therefore all be one spare row of the greatest key,
// and the network suits any number of rows. A pass holds up to eight rows in registers, for three levels of it.
#pragma once
#include "keys.h"

enum { NETWORK_BYTES = 24 << 10 };  // of the columns that are sorted together, to stay in the first-level cache

typedef struct {
    char *keys;
    ptrdiff_t stride, rows, bytes;  // the last is of each row
} matrix;

// With `mirrors`, the first level compares each row with its mirror image, which merges two sorted halves.
TC_INLINE void merge_registers(ni *x, int count, int mirrors) {
    TC_UNROLL
    for (int level = 1; level <= 3; level++) {
        const int distance = count >> level;
        TC_UNROLL
        for (int i = 0; i < count; i++) {
            if (distance && !(i & distance)) n_order(&x[i], &x[mirrors && level == 1 ? count - 1 - i : i + distance]);
        }
    }
}

TC_INLINE void sort_eight(ni *x) {
    static const unsigned char pairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6}, {5, 7}, {1, 2}, {5, 6},
                                               {0, 4}, {1, 5}, {2, 6}, {3, 7}, {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    TC_UNROLL
    for (int i = 0; i < 19; i++) n_order(&x[pairs[i][0]], &x[pairs[i][1]]);
}

enum { MERGES, MIRRORS, SORTS };

// Treats the `radix * step` rows from `first` in groups of `radix`, whose rows are `step` apart.
TC_INLINE void pass(const matrix *m, ptrdiff_t first, ptrdiff_t step, int radix, int task) {
    char *const keys = m->keys;
    const ptrdiff_t stride = m->stride, rows = m->rows, bytes = m->bytes;
    for (ptrdiff_t group = 0; group < step && first + group < rows; group++) {
        char *places[8];
        TC_UNROLL
        for (int i = 0; i < radix; i++) {
            const ptrdiff_t row = first + i * step + (task == MIRRORS && 2 * i >= radix ? step - 1 - group : group);
            places[i] = keys + (row < rows ? row : rows) * stride;
        }
        for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) {
            ni x[8];
            TC_UNROLL
            for (int i = 0; i < radix; i++) x[i] = n_load_int(places[i] + at);
            task == SORTS ? sort_eight(x) : merge_registers(x, radix, task == MIRRORS);
            TC_UNROLL
            for (int i = 0; i < radix; i++) n_store_int(places[i] + at, x[i]);
        }
    }
}

// Sorts each bitonic block of `size` rows, a power of eight, up to row `end`.
static void finish_blocks(const matrix *m, ptrdiff_t first, ptrdiff_t end, ptrdiff_t size) {
    for (; first < end && first + 1 < m->rows; first += size) {
        pass(m, first, size / 8, 8, MERGES);
        if (size > 8) finish_blocks(m, first, first + size, size / 8);
    }
}

static void sort_block(const matrix *m, ptrdiff_t first, int levels) {
    const ptrdiff_t size = (ptrdiff_t)1 << levels, step = (ptrdiff_t)1 << (levels - 1) / 3 * 3;
    if (levels == 3) {
        pass(m, first, 1, 8, SORTS);
        return;
    }
    sort_block(m, first, levels - 1);
    if (first + size / 2 >= m->rows) return;
    sort_block(m, first + size / 2, levels - 1);
    if (size == 2 * step) pass(m, first, step, 2, MIRRORS);
    else if (size == 4 * step) pass(m, first, step, 4, MIRRORS);
    else pass(m, first, step, 8, MIRRORS);
    finish_blocks(m, first, first + size, step);
}

static void sort_columns(char *keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns) {
    const ptrdiff_t bytes = columns * KEY_BYTES, widest = NETWORK_BYTES / 64 / rows * 64 + 64;
    int levels = 3;
    while ((ptrdiff_t)1 << levels < rows) levels++;
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) n_store_int(keys + rows * stride + at, n_splat_int(GREATEST_KEY));
    for (ptrdiff_t at = 0; at < bytes; at += widest)
        sort_block(&(matrix){keys + at, stride, rows, bytes - at < widest ? bytes - at : widest}, 0, levels);
}

static void count_nans(char *counts, const char *keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns) {
    for (ptrdiff_t at = 0; at < columns * KEY_BYTES; at += NATIVE_BYTES) {
        ni count = n_splat_int(0);
        for (ptrdiff_t row = rows; row--;) {
            const nm is_nan = n_eq_int(n_load_int(keys + row * stride + at), n_splat_int(NAN_KEY));
            if (!n_any(is_nan)) break;
            count += n_one_if(is_nan);
        }
        n_store_int(counts + at, count);
    }
}
