// The weights' codes times activations that were rounded to int8. The sums of a step are exact integers.
#pragma once
#include "crossed.h"
#include "reals.h"
#include "rounding.h"

enum { STREAMS = 4 };

// The weights come from `f`, or if that is NULL from `ready`.
TC_INLINE void take_step(int format, int fused, nf *chains, int rows, int vectors, const tc_rounded *x, const fields *f,
                         int step, const unpacked_step *ready) {
    const int kind = kind_of(format), groups = groups_of(format), offsets = offset_of(format, fused) != 0;
    EACH(group, groups) {
        ni sums[TC_ROWS_AT_ONCE][MOST_VECTORS];
        EACH(row, rows) EACH(v, vectors) sums[row][v] = open_sum(kind, fused, offsets ? x[row].starts[group] : 0);
#define TAKE_QUAD { \
            const int quad = group * QUADS / 2 + i; \
            ni w[MOST_VECTORS]; \
            EACH(v, vectors) w[v] = f ? operand_of(format, fused, f[v], step, quad) : ready->operands[quad][v]; \
            EACH(row, rows) EACH(v, vectors) sums[row][v] = plus_products(kind, fused, sums[row][v], w[v], n_splat_int(x[row].quads[quad])); \
        }
        if (rows * vectors <= 8) {
            EACH_IF_FAST(i, QUADS / groups) TAKE_QUAD
        } else {
            TC_KEEP_LOOP for (int i = 0; i < QUADS / groups; i++) TAKE_QUAD
        }
#undef TAKE_QUAD
        nf scales[MOST_VECTORS], minima[MOST_VECTORS];
        EACH(v, vectors) scales[v] = f ? scale_of(format, f[v], step, group) : ready->scales[group][v];
        if (has_minimum(format)) EACH(v, vectors) minima[v] = f ? minimum_of(format, f[v], step) : ready->scales[1][v];
        EACH(row, rows) {
            const float x_scale = x[row].scale, x_sum = x[row].sum;
            const word start = offsets ? x[row].starts[group] : 0;
            EACH(v, vectors) {
                const nf chain = plus_group(chains[row * vectors + v], close_sum(kind, fused, sums[row][v], start), scales[v], x_scale);
                chains[row * vectors + v] = has_minimum(format) ? less_minimum(chain, minima[v], x_sum) : chain;
            }
        }
    }
}

TC_INLINE void row_times_codes(int format, int fused, const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, ptrdiff_t gap, int streams) {
    const tc_rounded *x = (const tc_rounded *)(layer->x + row * layer->x_row);
    const ptrdiff_t gap_bytes = gap / TC_PANEL * layer->w.panel_bytes;
    nf totals[STREAMS][ROW_VECTORS], chains[STREAMS][ROW_VECTORS];
    EACH(s, STREAMS) EACH(v, ROW_VECTORS) totals[s][v] = n_splat(0);
    EACH_CHAIN(&layer->w) {
        const int steps = terms_of(&layer->w, chain) / TC_STEP;
        fields start[ROW_VECTORS], f[ROW_VECTORS];
        find_strip(start, ROW_VECTORS, format, &layer->w, first, chain);
        EACH(s, STREAMS) EACH(v, ROW_VECTORS) chains[s][v] = n_splat(0);
        TC_KEEP_LOOP for (int step = 0; step < steps; step++, x++) {
            TC_KEEP_LOOP for (int s = 0; s < streams; s++) {
                EACH(v, ROW_VECTORS) f[v] = (fields){start[v].halves + s * gap_bytes, start[v].words + s * gap_bytes};
                fetch_ahead(f, ROW_VECTORS, step * step_bytes(format) + reach_of(format), step_bytes(format));
                take_step(format, fused, chains[s], 1, ROW_VECTORS, x, f, step, NULL);
            }
        }
        EACH(s, STREAMS) EACH(v, ROW_VECTORS) totals[s][v] += chains[s][v];
    }
    for (int s = 0; s < streams; s++) write_out(layer, row, first + s * gap, totals[s], ROW_VECTORS);
}

TC_INLINE void unpack(int format, int fused, void *memory, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fetches) {
    const int steps = terms_of(w, chain) / TC_STEP;
    unpacked_step *to = memory;
    TC_KEEP_LOOP for (int v = 0; v < TILE_VECTORS; v++) {
        fields f[1];
        find_strip(f, 1, format, w, lesser(first + v * NATIVE_LANES, (w->rows - 1) & -NATIVE_LANES), chain);
        TC_KEEP_LOOP for (int step = 0; step < steps; step++) {
            if (fetches && v * NATIVE_LANES % TC_PANEL == 0) fetch_ahead(f, 1, (STEPS + step) * step_bytes(format), step_bytes(format));
            if (crosses(format, fused)) {
                cross_weights((crossed_step *)memory + step, v, f[0], step);
                continue;
            }
            EACH_IF_FAST(quad, QUADS) to[step].operands[quad][v] = operand_of(format, fused, f[0], step, quad);
            EACH(group, groups_of(format)) to[step].scales[group][v] = scale_of(format, f[0], step, group);
            if (has_minimum(format)) to[step].scales[1][v] = minimum_of(format, f[0], step);
        }
    }
}

// The integer sums fill the registers, so the chains are kept in memory.
TC_INLINE void take_steps(int format, int fused, nf *chains, const char *x, ptrdiff_t ahead, const char *ready, int steps) {
    const int crossed = crosses(format, fused), size = TC_ROWS_AT_ONCE * step_size(crossed);
    TC_KEEP_LOOP for (; steps; steps--, x += size, ready += crossed ? sizeof(crossed_step) : sizeof(unpacked_step)) {
        EACH_IF_FAST(i, size / LINE) __builtin_prefetch(x + ahead + i * LINE);
        if (crossed) take_crossed(chains, (const crossed_rounded *)x, (const crossed_step *)ready);
        else take_step(format, fused, chains, TC_ROWS_AT_ONCE, TILE_VECTORS, (const tc_rounded *)x, NULL, 0, (const unpacked_step *)ready);
        __asm__("" : : : "memory");
    }
}

typedef struct {
    row_kernel times_row;
    void (*unpack)(void *to, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fused, int fetches);
    void (*take_steps)(nf *chains, const char *x, ptrdiff_t ahead, const char *ready, int steps);
} code_kernels;

// The first chain is summed in the place of its totals, and the last one goes straight to the result.
static void strip_times_codes(const tc_layer *shared, ptrdiff_t first, const code_kernels *kernels) {
    enum { TILE = TC_ROWS_AT_ONCE * TILE_VECTORS, MANY_TILES = 8 };
    _Static_assert(STEPS * sizeof(crossed_step) + (TILE + TC_MOST_ROWS * TILE_VECTORS) * sizeof(nf) <= TC_LAYER_SCRATCH, "");
    const tc_layer own = *shared, *layer = &own;  // which no store can change
    const int chain_bytes = STEPS * TC_ROWS_AT_ONCE * rounded_bytes(layer);
    // Fetched all at once, the next weights hold everything up. So each tile fetches its share, if they are many.
    const int tiles = (int)(layer->rows / TC_ROWS_AT_ONCE);
    const int share = tiles < MANY_TILES ? 0 : (STEPS * step_bytes(layer->w.format) / (tiles * LINE) + 1) * LINE;
    char *ready = layer->scratch;
    nf *later = (nf *)(ready + STEPS * sizeof(crossed_step));
    EACH_CHAIN(&layer->w) {
        const int steps = terms_of(&layer->w, chain) / TC_STEP, is_last = is_last_chain(&layer->w, chain);
        const char *coming = coming_weights(&layer->w, first, chain);
        kernels->unpack(ready, &shared->w, first, chain, layer->fused, !share);
        for (ptrdiff_t row = 0; row < layer->rows; row += TC_ROWS_AT_ONCE) {
            const char *x = layer->x + row * layer->x_row + chain * chain_bytes;
            nf *totals = later + TILE + row * TILE_VECTORS, *chains = chain ? later : totals;
            const ptrdiff_t rows = lesser(layer->rows - row, TC_ROWS_AT_ONCE);
            // After the last tile comes the first. What lies beyond it may be in use by another thread.
            const char *next = row + rows < layer->rows ? x + rows * layer->x_row : layer->x + (is_last ? 0 : chain + 1) * chain_bytes;
            for (const char *end = coming + share; coming != end; coming += LINE)
                EACH(panel, TILE_PANELS) __builtin_prefetch(coming + panel * layer->w.panel_bytes);
            // A short last chain would leave the results too little time to come, so they are fetched a tile early.
            if (is_last && row + rows < layer->rows) EACH_IF_FAST(i, TC_ROWS_AT_ONCE) fetch_results(layer, row + rows + i, first);
            EACH(i, TILE) chains[i] = n_splat(0);
            kernels->take_steps(chains, x, next - x, ready, steps);
            if (!is_last) {
                if (chain) EACH(i, TILE) totals[i] += chains[i];
                continue;
            }
            EACH_IF_FAST(i, TC_ROWS_AT_ONCE) if (i < rows) {
                nf sums[TILE_VECTORS];  // the zero that the totals start from turns -0 into 0
                EACH(v, TILE_VECTORS) sums[v] = n_splat(0) + totals[i * TILE_VECTORS + v];
                if (chain) EACH(v, TILE_VECTORS) sums[v] += chains[i * TILE_VECTORS + v];
                write_out(layer, row + i, first, sums, TILE_VECTORS);
            }
        }
    }
}

#define UNPACKER(name) \
    static void unpack_##name(void *to, const tc_packed *w, ptrdiff_t first, ptrdiff_t chain, int fused, int fetches) { \
        unpack(TC_##name, fused, to, w, first, chain, fetches); \
    }
#define CODE_KERNELS(name, fused) \
    static void name##_times_row_##fused(const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, ptrdiff_t gap, int streams) { \
        row_times_codes(TC_##name, fused, layer, row, first, gap, streams); \
    } \
    static void name##_steps_##fused(nf *chains, const char *x, ptrdiff_t ahead, const char *ready, int steps) { \
        take_steps(TC_##name, fused, chains, x, ahead, ready, steps); \
    }
#define CODE_ENTRY(name, fused) [fused][TC_##name] = {name##_times_row_##fused, unpack_##name, name##_steps_##fused},

#ifdef CAN_FUSE
#define VARIANTS(X, name) X(name, 0) X(name, 1)
#else
#define VARIANTS(X, name) X(name, 0)
static int never(void) { return 0; }
#define CAN_FUSE never
#endif
#define ALL_CODE_KERNELS(name) UNPACKER(name) VARIANTS(CODE_KERNELS, name)
#define ALL_CODE_ENTRIES(name) VARIANTS(CODE_ENTRY, name)
TC_CODED_FORMATS(ALL_CODE_KERNELS)
static const code_kernels CODES[2][TC_FORMATS] = {TC_CODED_FORMATS(ALL_CODE_ENTRIES)};

static void times_codes(const tc_layer *layer) {
    const code_kernels *kernels = &CODES[layer->fused][layer->w.format];
    if (layer->tiled) {
        for (ptrdiff_t first = layer->first; first < layer->end; first += TILE_STRIP) strip_times_codes(layer, first, kernels);
        return;
    }
    // Another core has just written x, and one line after another would be slow to come.
    for (ptrdiff_t at = 0; at < layer->rows * layer->x_row; at += LINE) __builtin_prefetch(layer->x + at);
    stream_strips(layer, kernels->times_row, 1, STREAMS);
}
