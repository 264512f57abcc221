// A strip is the rows of the weights that a kernel has in its registers at once.
// A tile's strip is unpacked register by register. The others lie within one panel.
#pragma once
#include "common/registers.h"
#include "formats.h"

#if defined(TC_TARGET_avx512) || defined(TC_TARGET_neon)
enum { TILE_VECTORS = 4 };
#else
enum { TILE_VECTORS = 2 };
#endif
enum { TILE_STRIP = TILE_VECTORS * NATIVE_LANES, TILE_PANELS = (TILE_STRIP + TC_PANEL - 1) / TC_PANEL };
enum { MOST_VECTORS = 4, BYTES_AHEAD = 768 };
enum { ROW_VECTORS = NATIVE_LANES == 1 ? 1 : TC_PANEL / NATIVE_LANES };

// Unrolling and special cases cost build time, which the targets that are not for speed are spared.
#if defined(TC_TARGET_scalar) || defined(TC_TARGET_sse2)
#define IF_FAST(...)
#define EACH_IF_FAST(name, count) TC_KEEP_LOOP for (int name = 0; name < (count); name++)
#else
#define IF_FAST(...) __VA_ARGS__
#define EACH_IF_FAST EACH
#endif

TC_INLINE int terms_of(const tc_packed *w, ptrdiff_t chain) { return (int)lesser(w->columns - chain * TC_CHAIN, TC_CHAIN); }
TC_INLINE int is_last_chain(const tc_packed *w, ptrdiff_t chain) { return (chain + 1) * TC_CHAIN >= w->columns; }
#define EACH_CHAIN(w) for (ptrdiff_t chain = 0; chain * TC_CHAIN < (w)->columns; chain++)

TC_INLINE void find_strip(fields *f, int vectors, int format, const tc_packed *w, size_t first, ptrdiff_t chain) {
    const int lane = vectors * NATIVE_LANES % TC_PANEL ? first % TC_PANEL : 0;
    EACH(v, vectors) f[v] = fields_at(format, w, first / TC_PANEL, lane + v * NATIVE_LANES, chain);
}

// The hardware's own prefetching stops at the end of each page.
TC_INLINE void fetch_ahead(const fields *f, int vectors, int offset, int count) {
    EACH(v, vectors) if (v % ROW_VECTORS == 0)
        EACH_IF_FAST(i, (count + LINE - 1) / LINE) __builtin_prefetch(f[v].halves + offset + i * LINE);
}

// Where the first panel of a tile's strip goes on after this chain: in its next chain, or in the next strip.
TC_INLINE const char *coming_weights(const tc_packed *w, ptrdiff_t first, ptrdiff_t chain) {
    if (is_last_chain(w, chain)) return w->data + (first + TILE_STRIP) / TC_PANEL * w->panel_bytes;
    return w->data + first / TC_PANEL * w->panel_bytes + (chain + 1) * STEPS * step_bytes(w->format);
}

// A strip of the result seldom starts at a cache line.
TC_INLINE void fetch_results(const tc_layer *layer, ptrdiff_t row, ptrdiff_t first) {
    EACH(i, TILE_STRIP / TC_PANEL + 1) fetch_to_write(layer->out + row * layer->w.rows + first + i * TC_PANEL);
}

TC_OUTLINE void deliver_lanes(float *out, const float *totals, const float *bias, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) out[i] = bias ? totals[i] + bias[i] : totals[i];
}

TC_INLINE void write_out(const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, const nf *totals, int vectors) {
    float *out = layer->out + row * layer->w.rows + first;
    const float *bias = layer->bias ? layer->bias + first : NULL;
    if (RARELY(first + vectors * NATIVE_LANES > layer->end)) {
        float lanes[MOST_VECTORS * NATIVE_LANES];
        EACH(v, vectors) n_store((char *)lanes + v * NATIVE_BYTES, totals[v]);
        deliver_lanes(out, lanes, bias, layer->end - first);
    } else {
        EACH(v, vectors) n_store((char *)out + v * NATIVE_BYTES, bias ? totals[v] + n_load((const char *)bias + v * NATIVE_BYTES) : totals[v]);
    }
}

// Rows of x from `row` on, times `streams` strips, which are `gap` rows apart.
typedef void (*row_kernel)(const tc_layer *layer, ptrdiff_t row, ptrdiff_t first, ptrdiff_t gap, int streams);

// Reading at several places at once keeps more requests to memory in flight, and is a third faster.
// Each stream goes on into its next panel, and the second row of x finds the weights in the cache.
static void stream_strips(const tc_layer *layer, row_kernel kernel, int rows_at_once, int most_streams) {
    const ptrdiff_t gap = (layer->end - layer->first + most_streams * TC_PANEL - 1) / (most_streams * TC_PANEL) * TC_PANEL;
    for (ptrdiff_t first = layer->first; first < lesser(layer->first + gap, layer->end); first += ROW_VECTORS * NATIVE_LANES)
        for (ptrdiff_t row = 0; row < layer->rows; row += rows_at_once) kernel(layer, row, first, gap, (int)((layer->end - first + gap - 1) / gap));
}
