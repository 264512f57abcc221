// The digests of RoPE, the norms and attention.
#include "../digest.h"
#include "attention/attention.h"
#include "layer_norm/layer_norm.h"
#include "rope/rope.h"

void digest_rope(const struct tc_rope *kernels, int dtype) {
    uint64_t steps[70];
    for (int i = 0; i < 70; i++) steps[i] = UINT64_C(0x28BE60DB9391054A) / (uint64_t)(1 + i * i * i);
    fill_signed(inputs[0], dtype, 3 * 2 * 70);
    for (int pairs = 1; pairs <= 70; pairs += 23) {
        const uint32_t positions[] = {15013u * (uint32_t)pairs, UINT32_MAX};
        for (int halves = 0; halves < 2; halves++) {
            const tc_turns turns = {scratch, 2048, 2, pairs, halves};
            kernels->tabulate(&turns, steps, positions, 2);
            kernels->rotate(&turns, output, inputs[0], 1, 3);
            absorb(output, dtype, 3 * 2 * pairs);
        }
    }
    report("rope", "all", dtype);
}

void digest_layer_norm(const struct tc_layer_norm *kernels, int dtype) {
    const int size = SIZES[dtype];
    fill(inputs[0], dtype, 3 * 1100, 3 * 1100 - 4);
    fill_signed(inputs[1], dtype, 2 * 1100);
    for (int centres = 0; centres < 2; centres++) {
        tc_norm_rule rule = {1, inputs[1], centres ? inputs[1] + 1100 * size : NULL, 1e-5, centres};
        for (; rule.width <= 1100; rule.width = rule.width < 200 ? 3 * rule.width + 2 : rule.width + 615) {
            kernels->rows(&rule, output, inputs[0] + (1100 - rule.width) * size, 1100 * size, 3);
            absorb(output, dtype, 3 * (int)rule.width);
        }
        tc_norm_plan plan = {.scale = 1};
        tc_norm_moments sections[3];
        rule.width = 1100;
        do kernels->measure(&rule, &plan, sections, inputs[0], rule.width);
        while (!kernels->settle(&rule, &plan, sections));
        kernels->write(&rule, &plan, output, inputs[0], 0, rule.width);
        absorb(output, dtype, 1100);
    }
    report("layer_norm", "all", dtype);
}

enum { SPOILT_ROW = 144, ROWS = 35, MASK_BYTES = 512 };

// Two spans, of a causal block and then of two masked ones, one short. The mask hides a NaN.
static void attend(const struct tc_attention *kernels, const tc_attender *attender, int dtype, int first, int rows,
                   int key_dim, int value_dim) {
    const int size = SIZES[dtype], summary = (value_dim + 2) * size;
    const char *queries[TC_MOST_ROWS], *bools[TC_MOST_ROWS], *biases[TC_MOST_ROWS];
    int visible[TC_MOST_ROWS];
    for (int i = 0, row = first; i < rows; i++, row++) {
        queries[i] = inputs[0] + row * 7 * size, visible[i] = 3 + row;
        bools[i] = inputs[2] + 3 * row, biases[i] = inputs[0] + row * size;
    }
    const char *keys = inputs[1], *values = inputs[1] + 500 * size, *spoilt = inputs[2] + MASK_BYTES;
    const ptrdiff_t step = 5 * size;
    const tc_key_block blocks[] = {
        {keys, values, step, step, 38, visible},
        {values, keys, step, step, TC_KEY_BLOCK, NULL, biases},
        {keys + size, spoilt, step, SPOILT_ROW * size, 19, NULL, bools, 1},
    };
    for (int span = 0; span < 2; span++) {
        tc_query_panel panel = {rows, key_dim, value_dim, scratch, 0};
        do {
            attender->begin(&panel, queries, 0.01);
            for (int block = span; block <= 2 * span; block++) attender->take(&panel, &blocks[block]);
        } while (attender->end(&panel, output + span * rows * summary) && !panel.careful++);
    }
    kernels->merge(output, output + rows * summary, rows, value_dim);
    for (int row = 0; row < rows; row++) {
        kernels->finish(scratch, output + row * summary, value_dim, value_dim - 1);
        absorb(scratch, dtype, value_dim - 1);
    }
}

void digest_attention(const struct tc_attention *kernels, int dtype) {
    fill_signed(inputs[0], dtype, 400);
    fill_signed(inputs[1], dtype, 1000);
    for (int i = 0; i < MASK_BYTES; i++) inputs[2][i] = i % 3 > 0;
    fill_signed(inputs[2] + MASK_BYTES, dtype, 19 * SPOILT_ROW);
    memset(inputs[2] + MASK_BYTES + (3 * SPOILT_ROW + 1) * SIZES[dtype], 0xFF, 8);
    attend(kernels, &kernels->few_rows, dtype, 0, 1, 48, SPOILT_ROW);
    attend(kernels, &kernels->few_rows, dtype, 1, 5, 32, 80);
    // The widest registers have three columns of these rows, then two, then one.
    for (int rows = ROWS; rows > 0; rows -= 16)
        for (int first = 0, most = kernels->many_rows.most_rows; first < rows; first += most)
            attend(kernels, &kernels->many_rows, dtype, first, lesser(rows - first, most), 18, 19);
    report("attention", "all", dtype);
}
