// Weights as reals: decoded for the caller, or multiplied by float32 activations.
#pragma once
#include "matmul/matmul.h"
#include "strips.h"

// A few rows of x share each decoded weight. The chains are enough to hide the latency of a multiply-add.
enum { REAL_ROWS = 1 IF_FAST(+3), REAL_VECTORS = NATIVE_LANES == 1 ? 1 : 4 };
#define VECTORS_FOR(rows) ((rows) <= 2 ? REAL_VECTORS : TILE_VECTORS)

// Runs a statement with each `weight` of a chain, for each `v` of the strip and `term` in ascending order.
#define EACH_WEIGHT(format, f, vectors, terms, ahead, ...) \
    if (is_float(format)) { \
        _Pragma("GCC unroll 2") for (ptrdiff_t term = 0; term < terms; term++) { \
            fetch_ahead(f, vectors, term * (step_bytes(format) / TC_STEP) + ahead, 1); \
            EACH(v, vectors) { const nf weight = float_weight_of(format, f[v], term); __VA_ARGS__; } \
        } \
    } else for (int part = 0; part < terms / TC_STEP * groups_of(format); part++) { \
        const int step = (unsigned)part / groups_of(format), group = (unsigned)part % groups_of(format); \
        line lines[MOST_VECTORS]; \
        fetch_ahead(f, vectors, part * (step_bytes(format) / groups_of(format)) + ahead, step_bytes(format) / groups_of(format)); \
        EACH(v, vectors) lines[v] = line_of(format, f[v], step, group); \
        TC_KEEP_LOOP for (int in_group = 0; in_group < QUADS / groups_of(format); in_group++) { \
            const int quad = group * QUADS / 2 + in_group; \
            ni codes[MOST_VECTORS]; \
            EACH(v, vectors) codes[v] = signed_codes_of(format, f[v], step, quad); \
            EACH_IF_FAST(byte, 4) EACH(v, vectors) { \
                const ptrdiff_t term = (ptrdiff_t)(step * TC_STEP + quad * 4) + byte; \
                const nf weight = weight_of(format, lines[v], codes[v], byte); \
                __VA_ARGS__; \
            } \
        } \
    }

// A k-format's block is not read in order, so the next one is fetched whole.
TC_INLINE int reach_of(int format) { return is_k(format) ? STEPS * step_bytes(format) + BYTES_AHEAD : BYTES_AHEAD; }

// Writes a chain of one register of rows, with the terms `spacing` registers apart.
TC_INLINE void expand(int format, nf *to, ptrdiff_t spacing, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fetches) {
    const int terms = terms_of(w, chain);
    fields f[1];
    find_strip(f, 1, format, w, first, chain);
    EACH_WEIGHT(format, f, 1, terms, fetches * STEPS * step_bytes(format), to[term * spacing] = weight)
}

// In place of a missing row or stream, the last one is read again.
TC_INLINE void rows_times_reals(int format, int rows, const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, ptrdiff_t gap, int streams) {
    const int vectors = VECTORS_FOR(rows);
    const float *x[REAL_ROWS];
    nf totals[REAL_ROWS][REAL_VECTORS], chains[REAL_ROWS][REAL_VECTORS];
    EACH(i, rows) x[i] = (const float *)(layer->x + lesser(row + i, layer->rows - 1) * layer->x_row);
    EACH(i, rows) EACH(v, vectors) totals[i][v] = n_splat(0);
    EACH_CHAIN(&layer->w) {
        const int terms = terms_of(&layer->w, chain);
        fields f[REAL_VECTORS];
        EACH(s, vectors / ROW_VECTORS) find_strip(f + s * ROW_VECTORS, ROW_VECTORS, format, &layer->w, first + lesser(s, streams - 1) * gap, chain);
        EACH(i, rows) EACH(v, vectors) chains[i][v] = n_splat(0);
        EACH_WEIGHT(format, f, vectors, terms, reach_of(format) * REAL_VECTORS / vectors,
                    EACH(i, rows) chains[i][v] = n_muladd(weight, n_splat(x[i][term]), chains[i][v]))
        EACH(i, rows) EACH(v, vectors) totals[i][v] += chains[i][v];
        EACH(i, rows) x[i] += TC_CHAIN;
    }
    for (int i = 0; i < lesser(rows, layer->rows - row); i++)
        for (int s = 0; s < streams; s++) write_out(layer, row + i, first + s * gap, totals[i] + s * ROW_VECTORS, ROW_VECTORS);
}

#define ROWS_KERNEL(name, rows) \
    static void name##_times_reals_##rows(const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, ptrdiff_t gap, int streams) { \
        rows_times_reals(TC_##name, rows, layer, row, first, gap, streams); \
    }
#define REAL_KERNELS(name) \
    static void expand_##name(nf *to, ptrdiff_t spacing, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fetches) { \
        expand(TC_##name, to, spacing, w, first, chain, fetches); \
    } \
    ROWS_KERNEL(name, 1) IF_FAST(ROWS_KERNEL(name, 2) ROWS_KERNEL(name, 4))
TC_ALL_FORMATS(REAL_KERNELS)

#define REAL_ENTRY(name) {expand_##name, {name##_times_reals_1, IF_FAST(name##_times_reals_2, name##_times_reals_4, name##_times_reals_4)}},
static const struct {
    void (*expand)(nf *to, ptrdiff_t spacing, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fetches);
    row_kernel times_rows[REAL_ROWS];
} REALS[TC_FORMATS] = {TC_ALL_FORMATS(REAL_ENTRY)};

// Neighbours in the list that lie in one register are decoded together.
static void take(float *out, const tc_packed *w, const int64_t *rows, ptrdiff_t count) {
    union { nf registers[TC_CHAIN]; float lanes[TC_CHAIN][NATIVE_LANES]; } decoded;
    for (ptrdiff_t begin = 0, end = 0; begin < count; begin = end) {
        const int64_t first = rows[begin] & -NATIVE_LANES;
        while (end < count && (rows[end] & -NATIVE_LANES) == first) end++;
        EACH_CHAIN(w) {
            const int terms = terms_of(w, chain);
            REALS[w->format].expand(decoded.registers, 1, w, first, chain, 1);
            for (ptrdiff_t i = begin; i < end; i++) {
                float *to = out + i * w->columns + chain * TC_CHAIN;
                const ptrdiff_t lane = rows[i] - first;
                _Pragma("GCC unroll 4") for (int term = 0; term < terms; term++) to[term] = decoded.lanes[term][lane];
            }
        }
    }
}

extern const struct tc_matmul TC_FOR_DTYPE(tc_matmul);

// A chain of the strip is decoded into the first-level cache, where the tiles of `matmul` take it.
static void strip_times_reals(const tc_layer *layer, ptrdiff_t first) {
    const struct tc_matmul *product = &TC_FOR_DTYPE(tc_matmul);
    const int vectors = (int)lesser((layer->end - first + NATIVE_LANES - 1) / NATIVE_LANES, TILE_VECTORS);
    const int most_rows = product->most_rows[vectors - 1];
    const int tiles_fetch = layer->rows > (TILE_PANELS - 1) * most_rows;  // the coming weights, a panel each
    const ptrdiff_t pitch = TILE_VECTORS * NATIVE_BYTES;
    nf *decoded = (nf *)layer->scratch, *totals = decoded + TC_CHAIN * TILE_VECTORS;
    memset(totals, 0, (size_t)(layer->rows * pitch));
    tc_tiles t = {.b = (char *)decoded, .a_row = layer->x_row, .a_term = sizeof(float), .b_term = pitch, .c_row = pitch,
                  .count = 1, .last_lanes = NATIVE_LANES, .ending = TC_ADD, .soon_term = step_bytes(layer->w.format) / TC_STEP + 1};
    EACH_CHAIN(&layer->w) {
        for (int v = 0; v < vectors; v++)
            REALS[layer->w.format].expand(decoded + v, TILE_VECTORS, &layer->w, first + v * NATIVE_LANES, chain, !tiles_fetch);
        t.terms = terms_of(&layer->w, chain);
        const int is_last = is_last_chain(&layer->w, chain);
        for (ptrdiff_t row = 0, panel = 0; row < layer->rows; panel++) {
            // The last two tiles are equal, since a short one has too few chains.
            const ptrdiff_t left = layer->rows - row, rows = left <= most_rows ? left : lesser((left + 1) / 2, most_rows), end = row + rows;
            t.a = layer->x + row * layer->x_row + chain * TC_CHAIN * sizeof(float), t.c = (char *)totals + row * pitch;
            t.soon = panel < TILE_PANELS ? coming_weights(&layer->w, first, chain) + panel * layer->w.panel_bytes : t.b;
            if (is_last) for (ptrdiff_t i = row; i < end; i++) fetch_results(layer, i, first);
            product->tiles[vectors - 1][rows - 1](&t);
            if (is_last) for (; row < end; row++) write_out(layer, row, first, totals + row * TILE_VECTORS, TILE_VECTORS);
            row = end;
        }
    }
}

static void times_reals(const tc_layer *layer) {
    const int rows = (int)lesser(layer->rows, REAL_ROWS);
    if (!layer->tiled) stream_strips(layer, REALS[layer->w.format].times_rows[rows - 1], rows, VECTORS_FOR(rows) / ROW_VECTORS);
    else for (ptrdiff_t first = layer->first; first < layer->end; first += TILE_STRIP) strip_times_reals(layer, first);
}
