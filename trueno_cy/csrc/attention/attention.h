// Attention with an online softmax. docs/reference/order_of_sums.rst defines the order of sums.
//
// A *row* is one query of one head. The rows that share a key-value head take its keys a *block* at
// a time. A *span* of blocks leaves each row a *summary*: the weighted sum of the values, then the
// largest score, then the sum of the weights. Summaries are merged in the order of their spans.
#pragma once
#include "common/kernels.h"

enum {
    TC_KEY_BLOCK = 64,
    TC_FEW_ROWS = 8,  // up to here the lanes run along head_dim, and beyond it across the rows
    TC_HEAD_STEP_BYTES = 64,  // for few rows, queries, keys and values have whole steps, one at least
    TC_MOST_ROWS = 48,
};

// Rows that go through the keys together.
typedef struct {
    ptrdiff_t rows, key_dim, value_dim;
    char *state;  // aligned to 64 bytes
    // Hidden keys have a weight of zero, which does not stop a NaN or an infinity among their values.
    // A careful panel leaves them out, and has the same bits otherwise.
    int careful;
} tc_query_panel;

// Runs of bytes among the keys and the values that may be wanted next. They need not exist.
typedef struct {
    const char *keys, *values;
    ptrdiff_t key_stride, value_stride, key_bytes, value_bytes, count;
} tc_lookahead;

// Strides are in bytes, and the elements of a key, a value or a row of the mask are adjacent.
typedef struct {
    const char *keys, *values;
    ptrdiff_t key_stride, value_stride, count;
    const int *visible;  // if given, how many of the keys each row may see
    const char *const *mask;  // if given, each row's part of it
    int mask_is_bool;
    tc_lookahead ahead;  // which few rows prefetch while they work
} tc_key_block;

typedef struct {
    int most_rows;
    ptrdiff_t (*state_bytes)(ptrdiff_t key_dim, ptrdiff_t value_dim);
    // Starts a span.
    void (*begin)(const tc_query_panel *panel, const char *const *queries, double scale);
    void (*take)(const tc_query_panel *panel, const tc_key_block *block);
    // Writes the rows' summaries, one after the other, and returns whether a sum is NaN.
    int (*end)(const tc_query_panel *panel, char *summaries);
} tc_attender;

struct tc_attention {
    tc_attender few_rows, many_rows;
    void (*fetch)(const tc_lookahead *runs);
    void (*merge)(char *summaries, const char *later, ptrdiff_t rows, ptrdiff_t value_dim);
    // Writes the first `count` elements of a row's result.
    void (*finish)(char *out, const char *summary, ptrdiff_t value_dim, ptrdiff_t count);
    tc_convert narrow_mask;  // from float64
};
TC_ACCESSOR(attention);
