// What the kernels of quantized weights offer to Cython. docs/reference/order_of_sums.rst defines the order of sums.
//
// Rows are stored in panels of 16. For each GGUF block a panel holds the block's float16 fields and then
// its 32-bit words, each for all 16 rows in turn. So a lane works on one row, whatever the width of a
// register, and nothing is ever summed across lanes.
#pragma once
#include "common/kernels.h"

#define TC_FLOAT_FORMATS(X) X(f32) X(f16) X(bf16)
#define TC_CODED_FORMATS(X) X(q8_0) X(q4_0) X(q4_1) X(q5_0) X(q5_1) X(q4_k) X(q5_k) X(q6_k)
#define TC_ALL_FORMATS(X) TC_FLOAT_FORMATS(X) TC_CODED_FORMATS(X)
#define TC_FORMAT_NAME(name) TC_##name,
typedef enum { TC_ALL_FORMATS(TC_FORMAT_NAME) TC_FORMATS } tc_format;

enum {
    TC_PANEL = 16,        // rows
    TC_STEP = 32,         // terms that share the scale of their activations
    TC_CHAIN = 256,       // terms that are summed from zero, and then added to the total
    TC_ROWS_AT_ONCE = 4,  // of x, in a tile
    TC_MOST_ROWS = 264,   // of x, in a call
    TC_LAYER_SCRATCH = (TC_CHAIN + TC_MOST_ROWS + TC_ROWS_AT_ONCE) * 64 * 4,
};

typedef struct {
    char *data;
    ptrdiff_t panel_bytes, rows, columns;
    int format;
} tc_packed;

// A step of activations, rounded to scale * codes.
typedef struct {
    int32_t starts[2];  // of the integer sums: they take away what the weights' codes are offset by
    float scale, sum;
    int32_t quads[TC_STEP / 4];  // some kernels keep twice as many: see `rounded_bytes`
} tc_rounded;

// Columns `first` to `end` of out = x w^T + bias. `first` is a multiple of a panel, or if `tiled` of a strip.
typedef struct {
    tc_packed w;
    const char *x;  // float32 rows, or tc_rounded [row][step]; if `tiled`, [row / 4][step][row % 4]
    ptrdiff_t x_row, rows;
    int tiled, fused;
    float *out;
    const float *bias;  // or NULL
    ptrdiff_t first, end;
    char *scratch;  // if `tiled`; aligned to a cache line
} tc_layer;

typedef void (*tc_layer_kernel)(const tc_layer *layer);

struct tc_quant {
    // Fills the panel of zeros that starts at row `first`, and says whether every value could be stored.
    int (*encode)(const tc_packed *w, ptrdiff_t first, const float *rows, ptrdiff_t count);
    void (*take)(float *out, const tc_packed *w, const int64_t *rows, ptrdiff_t count);
    // `fused` kernels use VNNI or NEON's dot products, if `can_fuse` says so. Their bits are the same.
    int (*can_fuse)(void);
    int (*rounded_bytes)(const tc_layer *layer);  // of a step
    void (*round_row)(const tc_layer *layer, ptrdiff_t row, const char *x);  // into the layer's x
    tc_layer_kernel times_reals, times_codes;
    int strip;      // rows of the weights in a tile
    int real_rows;  // of x, which `times_reals` takes in one pass unless it is `tiled`
};
TC_ACCESSOR(quant);

int tc_has_avx_vnni(void), tc_has_avx512_vnni(void), tc_has_neon_dot(void);
