// Rows times a few vectors, with the terms spread over the lanes of TC_DOT_BYTES on every target.
#pragma once
#include "tiles.h"

enum {
    DOT_LANES = TC_DOT_BYTES / SIZE,
    PARTS = TC_DOT_BYTES / NATIVE_BYTES,
    DOT_ROWS = PARTS <= 2 ? 4 : PARTS == 4 ? 2 : 1,
    // Two vectors share each load of a, where there are registers for their sums.
    PAIR_ROWS = PARTS == 1 ? 4 : PARTS == 2 ? 3 : 1,
    MOST_VECTORS = 4,
};

#define EACH_COLUMN TC_UNROLL for (int column = 0; column < columns; column++)

// Ones, then zeros: a window on them keeps the first bytes of a step.
static const int64_t FIRST_BYTES[2 * TC_DOT_BYTES / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};

TC_INLINE nx load_first(const char *from, int part, ptrdiff_t bytes) {
    const char *window = (const char *)FIRST_BYTES + TC_DOT_BYTES - bytes;
    const ni kept = n_load_int(from + part * NATIVE_BYTES) & n_load_int(window + part * NATIVE_BYTES);
    return x_load((const char *)&kept);
}

TC_OUTLINE const char *padded(char step[TC_DOT_BYTES], const char *from, ptrdiff_t bytes) {
    memset(step, 0, TC_DOT_BYTES);
    return memcpy(step, from, (size_t)bytes);
}

TC_INLINE number fold(nx parts[PARTS]) {
#define FOLD_PARTS(half) if (half < PARTS) EACH_VECTOR(half) parts[v] += parts[(v + half) % PARTS];
    FOLD_PARTS(8) FOLD_PARTS(4) FOLD_PARTS(2) FOLD_PARTS(1)
    nx sum = parts[0];
    EACH_HALF(sum += x_exchange(sum, half);)
    return number_at((const char *)&sum);
}

// The rows are `apart`. `b_tails` holds the last step of each vector, padded with zeros.
TC_INLINE void dot_rows(const tc_dots *d, ptrdiff_t first_row, ptrdiff_t apart, ptrdiff_t first_column, const char *b_tails,
                        int rows, int columns) {
    const ptrdiff_t a_row = apart * d->a_row, b_row = d->b_row, c_row = apart * d->c_row, c_column = d->c_column;
    const char *a = d->a + first_row * d->a_row, *b = d->b + first_column * b_row;
    char *const c = d->c + first_row * d->c_row + first_column * c_column;
    const ptrdiff_t tail = d->terms * SIZE % TC_DOT_BYTES, whole = d->terms * SIZE - tail;
    nx sums[DOT_ROWS][2][PARTS];
    EACH_ROW EACH_COLUMN EACH_VECTOR(PARTS) sums[row][column][v] = x_splat(0);
#define TAKE_STEP(load_left, b, b_row) EACH_VECTOR(PARTS) { \
        nx right[2]; \
        EACH_COLUMN right[column] = x_load((b) + column * b_row + v * NATIVE_BYTES); \
        EACH_ROW { \
            const nx left = load_left; \
            EACH_COLUMN sums[row][column][v] = x_muladd(left, right[column], sums[row][column][v]); \
        } \
    }
    for (const char *end = b + whole; b < end; a += TC_DOT_BYTES, b += TC_DOT_BYTES)
        TAKE_STEP(x_load(a + row * a_row + v * NATIVE_BYTES), b, b_row)
    char step[TC_DOT_BYTES];
    if (tail && rows == 1 && a + TC_DOT_BYTES > d->a_end) a = padded(step, a, tail);
    if (tail) TAKE_STEP(load_first(a + row * a_row, v, tail), b_tails + first_column * TC_DOT_BYTES, TC_DOT_BYTES)
#undef TAKE_STEP
    EACH_ROW EACH_COLUMN put_number(c + row * c_row + column * c_column, fold(sums[row][column]));
}

static void dots(const tc_dots *given) {
    const tc_dots own = *given, *const d = &own;
    const ptrdiff_t bytes = d->terms * SIZE, tail = bytes % TC_DOT_BYTES, reach = bytes + (tail ? TC_DOT_BYTES - tail : 0);
    char b_tails[MOST_VECTORS * TC_DOT_BYTES];
    for (ptrdiff_t column = 0; tail && column < d->columns; column++)
        padded(b_tails + column * TC_DOT_BYTES, d->b + column * d->b_row + bytes - tail, tail);
    // Only a single row can stop short of the array's end.
    ptrdiff_t begin = 0, end = d->rows;
    while (begin < end && d->a + (end - 1) * d->a_row + reach > d->a_end) end--;
    while (begin < end && d->a + begin * d->a_row + reach > d->a_end) begin++;

    // Each row of a band goes down a stripe of its own, which the hardware fetches as one long stream.
    const ptrdiff_t paired = PAIR_ROWS > 1 ? d->columns & -2 : 0, pair_stripe = (end - begin) / PAIR_ROWS;
    for (ptrdiff_t row = begin; paired && row < begin + pair_stripe; row++)
        for (ptrdiff_t column = 0; column < paired; column += 2) dot_rows(d, row, pair_stripe, column, b_tails, PAIR_ROWS, 2);
    for (ptrdiff_t column = 0; column < d->columns; column++) {
        const ptrdiff_t first = column < paired ? begin + pair_stripe * PAIR_ROWS : begin;
        const ptrdiff_t stripe = DOT_ROWS > 1 ? (end - first) / DOT_ROWS : 0, rest = first + stripe * DOT_ROWS;
        for (ptrdiff_t row = first; row < first + stripe; row++) dot_rows(d, row, stripe, column, b_tails, DOT_ROWS, 1);
        for (ptrdiff_t row = rest; row < d->rows + begin; row++)
            dot_rows(d, row < d->rows ? row : row - d->rows, 0, column, b_tails, 1, 1);
    }
}
