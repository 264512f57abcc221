// Binary searches without branches. Many advance together, so that their loads overlap.
#pragma once
#include "keys.h"

typedef real stored_real __attribute__((aligned(1), may_alias));

enum { WORTH_NARROWING = 32, SEARCH_BLOCK = 256 };

// Whether element i of `a` is less than element j of `b`, or with `or_equal` no greater. It is false for a NaN.
TC_INLINE int precedes(const char *a, ptrdiff_t i, const char *b, ptrdiff_t j, int kind, int or_equal) {
#define COMPARED(x, y) (or_equal ? (x) <= (y) : (x) < (y))
    if (kind == TC_REAL_VALUES) return COMPARED(((const stored_real *)a)[i], ((const stored_real *)b)[j]);
    if (kind == TC_SIGNED_VALUES) return COMPARED(((const key *)a)[i], ((const key *)b)[j]);
    return COMPARED((word)((const key *)a)[i], (word)((const key *)b)[j]);
#undef COMPARED
}

TC_INLINE int is_nan_at(const char *values, ptrdiff_t i) { return ((word)((const key *)values)[i] & GREATEST_KEY) > INFINITY_BITS; }

TC_INLINE int ascends_as(const char *values, ptrdiff_t count, int kind) {
    for (ptrdiff_t first = 0, step = 16; first + 1 < count; first += step, step = SEARCH_BLOCK) {
        const ptrdiff_t end = first + step < count - 1 ? first + step : count - 1;
        word falls = 0;
        for (ptrdiff_t i = first; i < end; i++) falls |= (word)!precedes(values, i, values, i + 1, kind, 1);
        if (falls) return 0;
    }
    return 1;
}

static int ascends(const tc_sorted *sorted) {
    ptrdiff_t count = sorted->length;
    if (sorted->kind == TC_SIGNED_VALUES) return ascends_as(sorted->values, count, TC_SIGNED_VALUES);
    if (sorted->kind == TC_UNSIGNED_VALUES) return ascends_as(sorted->values, count, TC_UNSIGNED_VALUES);
    while (count && is_nan_at(sorted->values, count - 1)) count--;
    return ascends_as(sorted->values, count, TC_REAL_VALUES);
}

TC_INLINE void bisect_as(int64_t *restrict places, const char *table, ptrdiff_t first, ptrdiff_t length, const char *values,
                         ptrdiff_t count, int kind, int after_equals) {
    for (ptrdiff_t i = 0; i < count; i++) places[i] = first;
    for (; length; length /= 2) {
        const ptrdiff_t step = (length + 1) / 2;
        const char *const probes = table + (step - 1) * KEY_BYTES;
        _Pragma("GCC unroll 4")
        for (ptrdiff_t i = 0; i < count; i++) places[i] += step & -(int64_t)precedes(probes, places[i], values, i, kind, after_equals);
    }
}

// Searches the `length` elements from `first`. A NaN is placed at `first`.
TC_OUTLINE void bisect(int64_t *places, const tc_sorted *table, ptrdiff_t first, ptrdiff_t length, const char *values,
                       ptrdiff_t count, int after_equals) {
#define BISECT(kind, side) bisect_as(places, table->values, first, length, values, count, kind, side)
#define ON_EITHER_SIDE(kind) (after_equals ? BISECT(kind, 1) : BISECT(kind, 0))
    if (table->kind == TC_REAL_VALUES) ON_EITHER_SIDE(TC_REAL_VALUES);
    else if (table->kind == TC_SIGNED_VALUES) ON_EITHER_SIDE(TC_SIGNED_VALUES);
    else ON_EITHER_SIDE(TC_UNSIGNED_VALUES);
}

// Values that ascend lie between the places of the first and the last. Returns whether one may be NaN.
static int search_block(int64_t *places, const tc_sorted *table, const char *values, ptrdiff_t count, int after_equals) {
    int64_t ends[2] = {0, table->length};
    const int is_real = table->kind == TC_REAL_VALUES;
    const int narrows = count > WORTH_NARROWING && !(is_real && is_nan_at(values, count - 1)) && ascends(&(tc_sorted){values, count, table->kind});
    if (narrows) {
        const key outermost[2] = {((const key *)values)[0], ((const key *)values)[count - 1]};
        bisect(ends, table, 0, table->length, (const char *)outermost, 2, after_equals);
    }
    bisect(places, table, ends[0], ends[1] > ends[0] ? ends[1] - ends[0] : 0, values, count, after_equals);
    return is_real && !narrows;
}

static void search(int64_t *places, const tc_sorted *table, const char *values, ptrdiff_t count, int after_equals) {
    const word infinity = INFINITY_BITS;
    int64_t nan_place = after_equals ? table->length : -1;
    for (; count > 0; count -= SEARCH_BLOCK, places += SEARCH_BLOCK, values += SEARCH_BLOCK * KEY_BYTES) {
        const ptrdiff_t length = count < SEARCH_BLOCK ? count : SEARCH_BLOCK;
        if (!search_block(places, table, values, length, after_equals)) continue;
        for (ptrdiff_t i = 0; i < length; i++) {
            if (!RARELY(is_nan_at(values, i))) continue;
            if (nan_place < 0) bisect(&nan_place, table, 0, table->length, (const char *)&infinity, 1, 1);
            places[i] = nan_place;
        }
    }
}

#if TC_BITS == 64
// NumPy's rules where the line gives NaN, as beside an infinity: go from the other end, or else keep a flat height.
TC_OUTLINE double mended_line(double x, const stored_real *xs, const double *heights) {
    const double line = (heights[1] - heights[0]) / (xs[1] - xs[0]) * (x - xs[1]) + heights[1];
    return line != line && heights[0] == heights[1] ? heights[0] : line;
}

static void interpolate(double *results, const tc_sorted *table, const double *heights, const double outside[2],
                        const char *values, ptrdiff_t count) {
    const stored_real *const xs = (const stored_real *)table->values;
    const ptrdiff_t last = table->length - 1;
    int64_t places[SEARCH_BLOCK];
    for (; count > 0; count -= SEARCH_BLOCK, results += SEARCH_BLOCK, values += SEARCH_BLOCK * KEY_BYTES) {
        const ptrdiff_t length = count < SEARCH_BLOCK ? count : SEARCH_BLOCK;
        search_block(places, table, values, length, 1);
        for (ptrdiff_t i = 0; i < length; i++) {
            const double x = ((const stored_real *)values)[i];
            const ptrdiff_t j = places[i] - 1;
            if ((size_t)j >= (size_t)last) results[i] = x != x ? x : x == xs[last] ? heights[last] : outside[j >= 0];
            else if (x == xs[j]) results[i] = heights[j];
            else {
                const double line = (heights[j + 1] - heights[j]) / (xs[j + 1] - xs[j]) * (x - xs[j]) + heights[j];
                results[i] = RARELY(line != line) ? mended_line(x, xs + j, heights + j) : line;
            }
        }
    }
}
#else
#define interpolate NULL
#endif
