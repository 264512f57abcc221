// Attention for a prompt. Each lane is a row, so keys and values are used where they lie, an element
// at a time, and the softmax never crosses lanes.
#pragma once
#include "weighing.h"

// A tile has this many registers of rows, by 4 or 8 keys or dimensions: 16 registers in all, or 28 of 32.
enum { COLUMNS = 3, TALLEST = 8 };
#if defined(TC_TARGET_avx512) || defined(TC_TARGET_neon)
#define HEIGHT(columns) 8
#else
#define HEIGHT(columns) ((columns) == 1 ? 8 : 4)
#endif

typedef struct {
    nf top[COLUMNS], total[COLUMNS];
    nf lines[][COLUMNS];  // the scaled queries, a dimension to a line, and then the sums of the values
} panel_state;

typedef nf panel_scores[COLUMNS][TC_KEY_BLOCK];

static ptrdiff_t panel_bytes(ptrdiff_t key_dim, ptrdiff_t value_dim) { return (2 + key_dim + value_dim) * COLUMNS * NATIVE_BYTES; }

TC_INLINE int columns_of(const tc_query_panel *panel) { return (int)(panel->rows + NATIVE_LANES - 1) / NATIVE_LANES; }

// The lanes after the last row repeat it.
#define ROW_OF(lane) lesser(column * NATIVE_LANES + (lane), panel->rows - 1)

static void begin_panel(const tc_query_panel *panel, const char *const *queries, double scale) {
    panel_state *state = (panel_state *)panel->state;
    const ptrdiff_t dims = panel->key_dim;
    for (int column = 0; column < columns_of(panel); column++) {
        const loose *rows[NATIVE_LANES];
        EACH(lane, NATIVE_LANES) rows[lane] = (const loose *)queries[ROW_OF(lane)];
        ptrdiff_t dim = 0;
        for (; dim + NATIVE_LANES <= dims; dim += NATIVE_LANES) {
            nf square[NATIVE_LANES];
            EACH(lane, NATIVE_LANES) square[lane] = load(rows[lane] + dim) * n_splat((real)scale);
            transpose(square);
            EACH(i, NATIVE_LANES) state->lines[dim + i][column] = square[i];
        }
        for (; dim < dims; dim++)
            for (int lane = 0; lane < NATIVE_LANES; lane++) ((loose *)&state->lines[dim][column])[lane] = rows[lane][dim] * (real)scale;
        state->top[column] = n_splat(NO_TOP), state->total[column] = n_splat(0);
    }
    memset(state->lines[dims], 0, (size_t)panel->value_dim * sizeof state->lines[0]);
}

// sums[i][column] = the chain over the terms of a[i][term] * b[term][column]
TC_INLINE void multiply_tile(nf sums[TALLEST][COLUMNS], const char *a, ptrdiff_t a_line, ptrdiff_t a_term, const nf *b,
                             int b_term, int b_column, ptrdiff_t terms, int height, int columns, int careful) {
    EACH(i, height) EACH(column, columns) sums[i][column] = n_splat(0);
    for (const nf *end = b + terms * b_term; b != end; a += a_term, b += b_term) {
        nf right[COLUMNS];
        EACH(column, columns) right[column] = b[column * b_column];
        EACH(i, height) {
            if (i == 4) KEEP_LOADS_BELOW;
            const nf left = n_splat(*(const loose *)(a + i * a_line));
            EACH(column, columns) {
                const nf sum = n_muladd(left, right[column], sums[i][column]);
                sums[i][column] = careful ? n_select(is_marked(right[column]), sums[i][column], sum) : sum;
            }
        }
    }
}

TC_INLINE void score_tile(panel_scores scores, const tc_query_panel *panel, const tc_key_block *block, ptrdiff_t key, int height, int columns) {
    nf sums[TALLEST][COLUMNS];
    multiply_tile(sums, block->keys + key * block->key_stride, block->key_stride, SIZE, ((panel_state *)panel->state)->lines[0],
                  COLUMNS, 1, panel->key_dim, height, columns, 0);
    EACH(i, height) EACH(column, columns) scores[column][key + i] = sums[i][column];
}

TC_INLINE void score_keys(panel_scores scores, const tc_query_panel *panel, const tc_key_block *block, int columns) {
    const int height = HEIGHT(columns);
    const ptrdiff_t count = block->count;
    // The last tile overlaps the one before it.
    if (count >= height) for (ptrdiff_t key = 0; key < count; key += height) score_tile(scores, panel, block, lesser(key, count - height), height, columns);
    else for (ptrdiff_t key = 0; key < count; key++) score_tile(scores, panel, block, key, 1, columns);
}

TC_INLINE void value_tile(nf (*lines)[COLUMNS], const nf *weights, const nf *decay, const tc_key_block *block, ptrdiff_t dim, int first,
                          int height, int columns, int careful) {
    nf sums[TALLEST][COLUMNS];
    multiply_tile(sums, block->values + dim * SIZE, SIZE, block->value_stride, weights, 1, TC_KEY_BLOCK, block->count, height, columns, careful);
    KEEP_LOADS_BELOW;
    EACH(i, height) EACH(column, columns)
        lines[dim + i][first + column] = n_muladd(lines[dim + i][first + column], decay[first + column], sums[i][column]);
}

TC_INLINE nf (*value_lines(const tc_query_panel *panel))[COLUMNS] { return ((panel_state *)panel->state)->lines + panel->key_dim; }

// Returns how many dimensions it did, which is whole tiles.
TC_INLINE ptrdiff_t add_values(panel_scores weights, const nf *decay, const tc_query_panel *panel, const tc_key_block *block, int columns) {
    ptrdiff_t dim = 0;
    for (; dim + HEIGHT(columns) <= panel->value_dim; dim += HEIGHT(columns))
        value_tile(value_lines(panel), weights[0], decay, block, dim, 0, HEIGHT(columns), columns, 0);
    return dim;
}

TC_OUTLINE void add_values_carefully(panel_scores weights, const nf *decay, const tc_query_panel *panel, const tc_key_block *block, ptrdiff_t dim) {
    const int columns = columns_of(panel);
    for (; dim + 4 <= panel->value_dim; dim += 4)
        for (int column = 0; column < columns; column++) value_tile(value_lines(panel), weights[column], decay, block, dim, column, 4, 1, 1);
    for (; dim < panel->value_dim; dim++)
        for (int column = 0; column < columns; column++) value_tile(value_lines(panel), weights[column], decay, block, dim, column, 1, 1, 1);
}

TC_OUTLINE void mask_column(nf *scores, const tc_query_panel *panel, const tc_key_block *block, int column) {
    const char *rows[NATIVE_LANES];
    EACH(lane, NATIVE_LANES) rows[lane] = block->mask[ROW_OF(lane)];
    ptrdiff_t key = 0;
    for (; key + NATIVE_LANES <= block->count; key += NATIVE_LANES) {
        nf square[NATIVE_LANES];
        if (block->mask_is_bool) EACH(lane, NATIVE_LANES) square[lane] = load_bias(rows[lane], key, 1);
        else EACH(lane, NATIVE_LANES) square[lane] = load_bias(rows[lane], key, 0);
        transpose(square);
        EACH(i, NATIVE_LANES) scores[key + i] = biased(scores[key + i], square[i]);
    }
    for (; key < block->count; key++) {
        real bias[NATIVE_LANES];
        for (int lane = 0; lane < NATIVE_LANES; lane++) bias[lane] = bias_at(rows[lane], key, block->mask_is_bool);
        scores[key] = biased(scores[key], load(bias));
    }
}

TC_OUTLINE void hide_later_keys(nf *scores, const tc_query_panel *panel, const tc_key_block *block, int column) {
    real visible[NATIVE_LANES];
    for (int lane = 0; lane < NATIVE_LANES; lane++) visible[lane] = (real)block->visible[ROW_OF(lane)];
    // Later rows see more.
    for (int key = block->visible[ROW_OF(0)]; key < block->count; key++)
        scores[key] = n_select(n_lt(n_splat((real)key), load(visible)), scores[key], n_splat(HIDDEN));
}

// Turns scores into weights, and returns the factor by which the earlier ones shrink.
TC_OUTLINE nf weigh_column(nf *scores, ptrdiff_t count, nf *top, nf *total, int careful) {
    for (; count % UNROLL; count++) scores[count] = n_splat(HIDDEN);
    const nf highest = largest((const real *)scores, count * NATIVE_LANES, *top), decay = weight_of_lanes(*top - highest);
    nf sum = n_splat(0);
    for (ptrdiff_t key = 0; key < count; key += UNROLL) {
        const vf weights = RARELY(careful) ? weights_of(v_load(scores + key), highest, 1) : weights_of(v_load(scores + key), highest, 0);
        v_store(scores + key, weights);
        EACH_PART(sum += weights.part[p])
    }
    *top = highest, *total = n_muladd(*total, decay, sum);
    return decay;
}

// Apart, each loop has all the registers to itself.
#define TILE_FUNCTIONS(columns) \
    TC_OUTLINE void score_keys_##columns(panel_scores scores, const tc_query_panel *panel, const tc_key_block *block) { \
        score_keys(scores, panel, block, columns); \
    } \
    TC_OUTLINE ptrdiff_t add_values_##columns(panel_scores weights, const nf *decay, const tc_query_panel *panel, const tc_key_block *block) { \
        return add_values(weights, decay, panel, block, columns); \
    }
TILE_FUNCTIONS(1) TILE_FUNCTIONS(2) TILE_FUNCTIONS(3)

static void panel_takes(const tc_query_panel *panel, const tc_key_block *block) {
    panel_state *state = (panel_state *)panel->state;
    const int columns = columns_of(panel), effect = effect_of_mask(block, panel->rows);
    if (!(effect & SHOWS_SOME)) return;
    if (effect & HIDES_SOME) fetch_mask(block, panel->rows);
    panel_scores scores;
    nf decay[COLUMNS];
    (columns == 3 ? score_keys_3 : columns == 2 ? score_keys_2 : score_keys_1)(scores, panel, block);
    for (int column = 0; column < columns; column++) {
        if (effect & HIDES_SOME) mask_column(scores[column], panel, block, column);
        if (block->visible) hide_later_keys(scores[column], panel, block, column);
        decay[column] = weigh_column(scores[column], block->count, &state->top[column], &state->total[column], panel->careful);
    }
    const ptrdiff_t done = panel->careful ? 0 : (columns == 3 ? add_values_3 : columns == 2 ? add_values_2 : add_values_1)(scores, decay, panel, block);
    if (done < panel->value_dim) add_values_carefully(scores, decay, panel, block, done);
}

static int end_panel(const tc_query_panel *panel, char *summaries) {
    const panel_state *state = (panel_state *)panel->state;
    nf (*lines)[COLUMNS] = value_lines(panel);
    const ptrdiff_t dims = panel->value_dim, length = dims + 2;
    nm spoilt = n_lt(n_splat(0), n_splat(0));
    for (int column = 0; column < columns_of(panel); column++) {
        loose *rows[NATIVE_LANES];
        EACH(lane, NATIVE_LANES) rows[lane] = (loose *)summaries + ROW_OF(lane) * length;
        ptrdiff_t dim = 0;
        for (; dim + NATIVE_LANES <= dims; dim += NATIVE_LANES) {
            nf square[NATIVE_LANES];
            EACH(i, NATIVE_LANES) square[i] = lines[dim + i][column], spoilt |= n_ne(square[i], square[i]);
            transpose(square);
            EACH(lane, NATIVE_LANES) store(rows[lane] + dim, square[lane]);
        }
        for (; dim < length; dim++) {
            const nf *line = dim < dims ? &lines[dim][column] : dim == dims ? &state->top[column] : &state->total[column];
            spoilt |= n_ne(*line, *line);
            for (int lane = 0; lane < NATIVE_LANES; lane++) rows[lane][dim] = ((const loose *)line)[lane];
        }
    }
    return n_any(spoilt);
}

#undef ROW_OF
