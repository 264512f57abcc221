// Moving windows of one dtype.
#include "moving.h"

#include "common/registers.h"

#define ZERO n_splat(0)
#define ONE n_splat(1)

// `value` is the sum, the extreme, or the sum of squared deviations from the mean. For the last,
// `total` adds up the deviations from `anchor`, which is one of the elements: so a large mean cancels
// nothing, and equal elements give exactly 0. The updates are those of Youngs and Cramer.
typedef struct { nf count, value, anchor, total; } summary;

TC_INLINE int is_spread(int statistic) { return statistic == TC_MOVING_VAR || statistic == TC_MOVING_STD; }

TC_INLINE summary empty(int statistic) {
    const nf value = statistic == TC_MOVING_MIN ? n_infinity() : statistic == TC_MOVING_MAX ? -n_infinity() : ZERO;
    return (summary){ZERO, value, ZERO, ZERO};
}

// An extreme ignores a NaN in `term`.
TC_INLINE nf combined(int statistic, nf value, nf term) {
    return statistic == TC_MOVING_MIN ? n_min(term, value) : statistic == TC_MOVING_MAX ? n_max(term, value) : value + term;
}

TC_INLINE summary with_element(int statistic, summary s, nf x) {
    const nm present = n_eq(x, x);
    const nf before = s.count;
    s.count += n_select(present, ONE, ZERO);
    if (!is_spread(statistic)) {
        s.value = combined(statistic, s.value, statistic <= TC_MOVING_MEAN ? n_select(present, x, ZERO) : x);
        return s;
    }
    const nf known = n_select(present, x, s.anchor);
    s.anchor = n_select(n_eq(before, ZERO), known, s.anchor);
    const nf deviation = known - s.anchor, gap = n_select(present, n_muladd(before, deviation, -s.total), ZERO);
    s.value = n_muladd(gap, gap / n_max(before * s.count, ONE), s.value);
    s.total += deviation;
    return s;
}

TC_INLINE summary merged(int statistic, summary a, summary b) {
    summary s = {a.count + b.count, combined(statistic, a.value, b.value), ZERO, ZERO};
    if (!is_spread(statistic)) return s;
    s.anchor = n_select(n_eq(a.count, ZERO), b.anchor, a.anchor);
    const nf later_total = n_muladd(b.count, b.anchor - s.anchor, b.total);
    const nf gap = n_muladd(a.count, later_total, -(b.count * a.total));
    s.value = n_muladd(gap, gap / n_max(a.count * b.count * s.count, ONE), s.value);
    s.total = a.total + later_total;
    return s;
}

TC_INLINE nf result_of(int statistic, summary s, nf min_count, nf ddof) {
    nf value = statistic == TC_MOVING_MEAN ? s.value / s.count : s.value;
    if (is_spread(statistic)) value = n_muladd(value, ZERO, value) / (s.count - ddof);  // inf gives NaN
    if (statistic == TC_MOVING_STD) value = n_sqrt(value);
    return n_select(n_le(min_count, s.count), value, n_splat((real)__builtin_nan("")));
}

TC_INLINE summary load_summary(int statistic, const char *at, ptrdiff_t spacing) {
    summary s = {load(at), load(at + spacing), ZERO, ZERO};
    if (is_spread(statistic)) s.anchor = load(at + 2 * spacing), s.total = load(at + 3 * spacing);
    return s;
}

TC_INLINE void store_summary(int statistic, char *at, ptrdiff_t spacing, summary s) {
    store(at, s.count), store(at + spacing, s.value);
    if (is_spread(statistic)) store(at + 2 * spacing, s.anchor), store(at + 3 * spacing, s.total);
}

TC_INLINE void slide_as(int statistic, const tc_moving_tile *given) {
    const tc_moving_tile t = *given;
    const ptrdiff_t size = (is_spread(statistic) ? 4 : 2) * NATIVE_BYTES;
    const nf min_count = n_splat((real)t.min_count), ddof = n_splat((real)t.ddof);
    _Alignas(LINE) char suffixes[TC_LONGEST_CHUNK * TC_SUMMARY_FIELDS * NATIVE_BYTES];
    for (ptrdiff_t at = 0; at < t.bytes; at += NATIVE_BYTES) {
        // The core's value joins last, or it would swallow the low bits of every term.
        summary core = t.cores ? load_summary(statistic, t.cores + at, t.spacing) : empty(statistic);
        const nf core_value = core.value;
        core.value = empty(statistic).value;
        const char *body = t.body + at;
        char *head = t.head + at;
        for (ptrdiff_t chunk = 0; chunk < t.chunks; chunk++) {
            summary s = core;
            for (ptrdiff_t row = t.chunk + t.extra - 1; row >= t.chunk; row--) s = with_element(statistic, s, load(head + row * t.stride));
            for (ptrdiff_t row = t.chunk - 1; row > 0; row--) {
                store_summary(statistic, suffixes + row * size, NATIVE_BYTES, s);
                s = with_element(statistic, s, load(head + row * t.stride));
            }
            store_summary(statistic, suffixes, NATIVE_BYTES, s);
            s = empty(statistic);
            for (ptrdiff_t row = 0; row < t.chunk; row++, body += t.stride, head += t.stride) {
                s = with_element(statistic, s, load(body));
                summary window = merged(statistic, load_summary(statistic, suffixes + row * size, NATIVE_BYTES), s);
                window.value = combined(statistic, window.value, core_value);
                store(head, result_of(statistic, window, min_count, ddof));
            }
        }
    }
}

TC_INLINE void summarise_as(int statistic, const tc_moving_tile *tile, char *summaries) {
    for (ptrdiff_t at = 0; at < tile->bytes; at += NATIVE_BYTES) {
        summary s = empty(statistic);
        for (ptrdiff_t row = 0; row < tile->chunk; row++) s = with_element(statistic, s, load(tile->body + row * tile->stride + at));
        store_summary(statistic, summaries + at, tile->spacing, s);
    }
}

TC_INLINE void merge_as(int statistic, char *into, const char *later, ptrdiff_t spacing, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) {
        const summary a = load_summary(statistic, into + at, spacing), b = load_summary(statistic, later + at, spacing);
        store_summary(statistic, into + at, spacing, merged(statistic, a, b));
    }
}

// Calls a function with the statistic as a constant. The mean has the summary of the sum, and so on.
#define BY_SUMMARY(function, statistic, ...)                                \
    if (statistic <= TC_MOVING_MEAN) function(TC_MOVING_SUM, __VA_ARGS__);  \
    else if (is_spread(statistic)) function(TC_MOVING_VAR, __VA_ARGS__);    \
    else if (statistic == TC_MOVING_MIN) function(TC_MOVING_MIN, __VA_ARGS__); \
    else function(TC_MOVING_MAX, __VA_ARGS__)

static void slide(const tc_moving_tile *tile) {
    if (tile->statistic == TC_MOVING_MEAN) slide_as(TC_MOVING_MEAN, tile);
    else if (tile->statistic == TC_MOVING_STD) slide_as(TC_MOVING_STD, tile);
    else BY_SUMMARY(slide_as, tile->statistic, tile);
}

static void summarise(const tc_moving_tile *tile, char *summaries) { BY_SUMMARY(summarise_as, tile->statistic, tile, summaries); }

static void merge(int statistic, char *into, const char *later, ptrdiff_t spacing, ptrdiff_t bytes) {
    BY_SUMMARY(merge_as, statistic, into, later, spacing, bytes);
}

// In squares of whole registers, which suits a tile in the cache. The last squares overlap those before.
static void transpose_tile(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns) {
    for (ptrdiff_t below = 0; below < rows; below += NATIVE_LANES) {
        for (ptrdiff_t beside = 0; beside < columns; beside += NATIVE_LANES) {
            const ptrdiff_t row = lesser(below, rows - NATIVE_LANES), column = lesser(beside, columns - NATIVE_LANES);
            nf square[NATIVE_LANES];
            EACH(i, NATIVE_LANES) square[i] = load_for(2, from + (row + i) * from_stride + column * SIZE);
            transpose(square);
            EACH(i, NATIVE_LANES) store(to + (column + i) * to_stride + row * SIZE, square[i]);
        }
    }
}

static void scale(char *elements, ptrdiff_t bytes, double factor) {
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) store(elements + at, load(elements + at) * (real)factor);
}

const struct tc_moving TC_FOR_DTYPE(tc_moving) = {slide, summarise, merge, transpose_tile, scale};
// Dtypes: float32 float64
