// Attention for decoding, where memory is the limit. The lanes run along head_dim.
#pragma once
#include "weighing.h"

enum {
    STEP = TC_HEAD_STEP_BYTES / SIZE,
    PARTS = STEP / NATIVE_LANES,
    ROWS_AT_ONCE = 3,
    WIDTH = NATIVE_LANES == 1 ? 4 : PARTS > 4 ? PARTS : 4,
};

// The state is the rows' summaries, and then their scaled queries.
TC_INLINE ptrdiff_t summaries_bytes(ptrdiff_t value_dim) { return (value_dim + 2) * TC_FEW_ROWS * SIZE / LINE * LINE + LINE; }
static ptrdiff_t rows_bytes(ptrdiff_t key_dim, ptrdiff_t value_dim) { return summaries_bytes(value_dim) + key_dim * TC_FEW_ROWS * SIZE; }
TC_INLINE loose *summary_of(const tc_query_panel *panel, ptrdiff_t row) { return (loose *)panel->state + row * (panel->value_dim + 2); }
TC_INLINE loose *query_of(const tc_query_panel *panel, ptrdiff_t row) {
    return (loose *)(panel->state + summaries_bytes(panel->value_dim)) + row * panel->key_dim;
}

static void begin_rows(const tc_query_panel *panel, const char *const *queries, double scale) {
    memset(panel->state, 0, (size_t)(panel->rows * (panel->value_dim + 2) * SIZE));
    for (ptrdiff_t row = 0; row < panel->rows; row++) {
        summary_of(panel, row)[panel->value_dim] = NO_TOP;
        for (ptrdiff_t dim = 0; dim < panel->key_dim; dim += NATIVE_LANES)
            store(query_of(panel, row) + dim, load(queries[row] + dim * SIZE) * n_splat((real)scale));
    }
}

typedef real row_scores[TC_FEW_ROWS][TC_KEY_BLOCK];

// Keys and values take turns, in runs short enough to leave room for the loads of the work in hand.
enum { SHORT_RUN = 4 * LINE };

TC_INLINE tc_lookahead in_short_runs(tc_lookahead runs) {
    const ptrdiff_t bytes = runs.key_bytes;
    if (runs.value_bytes == bytes && runs.key_stride == bytes && runs.value_stride == bytes) {
        runs.count = runs.count * bytes / SHORT_RUN;
        runs.key_stride = runs.value_stride = runs.key_bytes = runs.value_bytes = SHORT_RUN;
    }
    return runs;
}

TC_INLINE void fetch_runs(tc_lookahead *runs, ptrdiff_t count) {
    const char *keys = runs->keys, *values = runs->values;
    const int is_short = runs->key_bytes == SHORT_RUN && runs->value_bytes == SHORT_RUN;
    for (; count > 0; count--, keys += runs->key_stride, values += runs->value_stride) {
        if (is_short) {
            EACH(i, SHORT_RUN / LINE) __builtin_prefetch(keys + i * LINE), __builtin_prefetch(values + i * LINE);
            continue;
        }
        for (ptrdiff_t at = 0; at < runs->key_bytes; at += LINE) __builtin_prefetch(keys + at);
        for (ptrdiff_t at = 0; at < runs->value_bytes; at += LINE) __builtin_prefetch(values + at);
    }
    runs->keys = keys, runs->values = values;
}

static void fetch(const tc_lookahead *wanted) {
    tc_lookahead runs = in_short_runs(*wanted);
    fetch_runs(&runs, runs.count);
}

// Spreads the fetching evenly over the work on a block, so that memory never rests.
typedef struct {
    tc_lookahead runs;
    size_t owed, score_pace, value_pace;  // in fractions of a run, and that for each key of a pass
} lookahead;

enum { WHOLE_RUN = 1 << 16, KEYS_PER_FETCH = 16 };

TC_INLINE void look_ahead(lookahead *ahead, size_t share) {
    const size_t owed = ahead->owed + share;
    ahead->owed = owed % WHOLE_RUN;
    fetch_runs(&ahead->runs, (ptrdiff_t)(owed / WHOLE_RUN));
}

typedef nf key_chains[ROWS_AT_ONCE][NATIVE_LANES][PARTS];

// The chains of one register's lanes of a step, for a tile of rows and keys. The sign of a zero score
// makes no difference, so a chain starts with its first product.
TC_INLINE void dot_tile(key_chains chains, int first, int part, const loose *query, const char *keys, ptrdiff_t stride, ptrdiff_t dims,
                        int rows, int count) {
    nf sums[ROWS_AT_ONCE][NATIVE_LANES], factors[ROWS_AT_ONCE];
    query += part * NATIVE_LANES, keys += first * stride + part * NATIVE_BYTES;
#define TAKE_STEP(sum) { \
        EACH(row, rows) factors[row] = load(query + row * dims); \
        EACH(key, count) { \
            const nf elements = load_for(rows, keys + key * stride); \
            EACH(row, rows) sums[row][key] = sum; \
        } \
        query += STEP, keys += TC_HEAD_STEP_BYTES; \
    }
    const loose *end = query + dims;
    TAKE_STEP(elements * factors[row])
    while (query != end) TAKE_STEP(n_muladd(elements, factors[row], sums[row][key]))
#undef TAKE_STEP
    EACH(row, rows) EACH(key, count) chains[row][first + key][part] = sums[row][key];
}

// The scores of a register of keys.
TC_INLINE void score_rows(real *scores, const loose *query, const char *keys, ptrdiff_t stride, ptrdiff_t dims, int rows) {
    const int at_once = (int)lesser(NATIVE_LANES, rows == 1 ? 8 : 4);
    key_chains chains;
    nf dots[NATIVE_LANES];
    for (int key = 0; key < NATIVE_LANES; key += at_once)
        for (int part = 0; part < PARTS; part++) dot_tile(chains, key, part, query, keys, stride, dims, rows, at_once);
    for (int row = 0; row < rows; row++) {
        EACH(i, NATIVE_LANES) dots[i] = fold_parts(chains[row][i], PARTS);
        store(scores + row * TC_KEY_BLOCK, fold_each(dots));
    }
}

TC_OUTLINE real score_of(const loose *query, const char *key, ptrdiff_t dims) {
    key_chains chains;
    for (int part = 0; part < PARTS; part++) dot_tile(chains, 0, part, query, key, 0, dims, 1, 1);
    return fold_lanes(fold_parts(chains[0][0], PARTS));
}

TC_OUTLINE void mask_row(real *scores, const char *mask, const tc_key_block *block) {
    ptrdiff_t key = 0;
    for (; key + NATIVE_LANES <= block->count; key += NATIVE_LANES)
        store(scores + key, biased(load(scores + key), load_bias(mask, key, block->mask_is_bool)));
    for (; key < block->count; key++) scores[key] = first_lane(biased(n_splat(scores[key]), n_splat(bias_at(mask, key, block->mask_is_bool))));
}

// Turns a whole block of scores into weights, and returns the factor by which the earlier ones shrink.
TC_OUTLINE real weigh_row(real *scores, loose *top, loose *total, int careful) {
    nf highest = largest(scores, TC_KEY_BLOCK, n_splat(*top)), sums[PARTS];
    EACH_HALF(highest = n_max(highest, n_exchange(highest, half));)
    for (int key = 0; key < TC_KEY_BLOCK; key += LANES)
        v_store(scores + key, RARELY(careful) ? weights_of(v_load(scores + key), highest, 1) : weights_of(v_load(scores + key), highest, 0));
    EACH(part, PARTS) sums[part] = n_splat(0);
    for (int key = 0; key < TC_KEY_BLOCK; key += STEP) EACH(part, PARTS) sums[part] += load(scores + key + part * NATIVE_LANES);
    const nf decay = weight_of_lanes(n_splat(*top) - highest);
    *top = first_lane(highest), *total = first_lane(n_muladd(n_splat(*total), decay, n_splat(fold_lanes(fold_parts(sums, PARTS)))));
    return first_lane(decay);
}

TC_INLINE void row_tile(row_scores weights, const real *decay, const tc_query_panel *panel, const tc_key_block *block, lookahead *ahead, ptrdiff_t first,
                        ptrdiff_t dim, int rows, int width, int careful) {
    nf sums[ROWS_AT_ONCE][2 * WIDTH];
    const char *values = block->values + dim * SIZE;
    const ptrdiff_t stride = block->value_stride, count = block->count;
    EACH(row, rows) EACH(v, width) sums[row][v] = n_splat(0);
    for (ptrdiff_t key = 0; key < count;) {
        const ptrdiff_t end = lesser(key + KEYS_PER_FETCH, count);
        look_ahead(ahead, (size_t)(end - key) * width * ahead->value_pace);
        for (; key < end; key++, values += stride) {
            if (careful && n_any(is_marked(n_splat(weights[first][key])))) continue;
            nf weight[ROWS_AT_ONCE];
            EACH(row, rows) weight[row] = n_splat(weights[first + row][key]);
            EACH(v, width) {
                const nf value = load_for(rows, values + v * NATIVE_BYTES);
                EACH(row, rows) sums[row][v] = n_muladd(value, weight[row], sums[row][v]);
            }
        }
    }
    EACH(row, rows) {
        loose *sum = summary_of(panel, first + row) + dim;
        const nf factor = n_splat(decay[first + row]);
        EACH(v, width) store(sum + v * NATIVE_LANES, n_muladd(load(sum + v * NATIVE_LANES), factor, sums[row][v]));
    }
}

TC_INLINE void row_tiles(row_scores weights, const real *decay, const tc_query_panel *panel, const tc_key_block *block, lookahead *ahead, ptrdiff_t first,
                         int rows, int careful) {
    ptrdiff_t dim = 0;
    // One row needs a wider tile, to keep enough chains in flight.
    if (rows == 1 && !careful && NATIVE_LANES > 1) for (; dim + 2 * WIDTH * NATIVE_LANES <= panel->value_dim; dim += 2 * WIDTH * NATIVE_LANES)
        row_tile(weights, decay, panel, block, ahead, first, dim, rows, 2 * WIDTH, careful);
    for (; dim + WIDTH * NATIVE_LANES <= panel->value_dim; dim += WIDTH * NATIVE_LANES)
        row_tile(weights, decay, panel, block, ahead, first, dim, rows, WIDTH, careful);
    if (PARTS < WIDTH) for (; dim < panel->value_dim; dim += STEP) row_tile(weights, decay, panel, block, ahead, first, dim, rows, PARTS, careful);
}

#define ROW_FUNCTIONS(rows) \
    TC_OUTLINE void score_rows_##rows(real *scores, const loose *query, const char *keys, ptrdiff_t stride, ptrdiff_t dims) { \
        score_rows(scores, query, keys, stride, dims, rows); \
    } \
    TC_OUTLINE void row_tiles_##rows(row_scores weights, const real *decay, const tc_query_panel *panel, const tc_key_block *block, lookahead *ahead, ptrdiff_t first) { \
        row_tiles(weights, decay, panel, block, ahead, first, rows, 0); \
    }
ROW_FUNCTIONS(1) ROW_FUNCTIONS(2) ROW_FUNCTIONS(3)

#define EACH_RUN_OF_ROWS \
    for (ptrdiff_t row = 0, left, rows; (left = panel->rows - row) && (rows = left == 4 ? 2 : lesser(left, ROWS_AT_ONCE)); row += rows)

// A register of keys serves all the rows while it is in the first-level cache.
TC_INLINE void score_block(row_scores scores, const tc_query_panel *panel, const tc_key_block *block, lookahead *ahead) {
    const ptrdiff_t stride = block->key_stride, dims = panel->key_dim;
    const char *keys = block->keys;
    ptrdiff_t key = 0;
    for (; key + NATIVE_LANES <= block->count; key += NATIVE_LANES, keys += NATIVE_LANES * stride) EACH_RUN_OF_ROWS {
        look_ahead(ahead, NATIVE_LANES * ahead->score_pace);
        (rows == 3 ? score_rows_3 : rows == 2 ? score_rows_2 : score_rows_1)(&scores[row][key], query_of(panel, row), keys, stride, dims);
    }
    for (; key < block->count; key++, keys += stride) {
        look_ahead(ahead, ahead->score_pace);
        for (ptrdiff_t row = 0; row < panel->rows; row++) scores[row][key] = score_of(query_of(panel, row), keys, dims);
    }
}

static void rows_take(const tc_query_panel *panel, const tc_key_block *block) {
    const int effect = effect_of_mask(block, panel->rows);
    if (!(effect & SHOWS_SOME)) return;
    _Alignas(LINE) row_scores scores;
    real decay[TC_FEW_ROWS];
    const size_t passes = 2 * (((size_t)panel->rows + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE);
    lookahead ahead = {in_short_runs(block->ahead), WHOLE_RUN / 2, 0, 0};
    ahead.score_pace = WHOLE_RUN * (size_t)ahead.runs.count / (passes * (size_t)block->count);
    ahead.value_pace = ahead.score_pace * NATIVE_LANES / (size_t)panel->value_dim;
    score_block(scores, panel, block, &ahead);
    for (ptrdiff_t row = 0; row < panel->rows; row++) {
        if (effect & HIDES_SOME) mask_row(scores[row], block->mask[row], block);
        for (ptrdiff_t key = block->visible ? block->visible[row] : block->count; key < TC_KEY_BLOCK; key++) scores[row][key] = HIDDEN;
        loose *top = summary_of(panel, row) + panel->value_dim;
        decay[row] = weigh_row(scores[row], top, top + 1, panel->careful);
    }
    if (panel->careful) for (ptrdiff_t row = 0; row < panel->rows; row++) row_tiles(scores, decay, panel, block, &ahead, row, 1, 1);
    else EACH_RUN_OF_ROWS (rows == 3 ? row_tiles_3 : rows == 2 ? row_tiles_2 : row_tiles_1)(scores, decay, panel, block, &ahead, row);
}

static int end_rows(const tc_query_panel *panel, char *summaries) {
    nm spoilt = n_lt(n_splat(0), n_splat(0));
    for (ptrdiff_t row = 0; row < panel->rows; row++) {
        for (ptrdiff_t dim = 0; dim < panel->value_dim; dim += NATIVE_LANES) {
            const nf sum = load(summary_of(panel, row) + dim);
            spoilt |= n_ne(sum, sum);
        }
    }
    memcpy(summaries, panel->state, (size_t)(panel->rows * (panel->value_dim + 2) * SIZE));
    return n_any(spoilt);
}
