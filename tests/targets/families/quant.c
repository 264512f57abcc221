// The digests of quantized weights. The kernels with VNNI or NEON's dot products run where the CPU has them.
#include "../digest.h"
#include "quant/quant.h"

enum { ROWS = 83, COLUMNS = 512, PANELS = (ROWS + TC_PANEL - 1) / TC_PANEL, PANEL_BYTES = 4 * TC_PANEL * COLUMNS };

// The inputs are the same at each call, so that this digest can also run alone.
static uint64_t scrambled(uint64_t count) {
    const uint64_t mixed = (count + 1) * 0x9E3779B97F4A7C15u;
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9u;
}

static void apply_layer(const struct tc_quant *kernels, const tc_packed *w, int rounds, int rows, int fused) {
    const int tiled = rows > 4;
    const char *x = inputs[1];
    tc_layer layer = {*w, x, 4 * COLUMNS, rows, tiled, fused, (float *)output, (const float *)x, 0, ROWS, scratch};
    if (rounds) layer.x = inputs[0], layer.x_row = w->columns / TC_STEP * kernels->rounded_bytes(&layer);
    for (int row = 0; rounds && row < layer.rows; row++) kernels->round_row(&layer, row, x + row * 4 * COLUMNS);
    (rounds ? kernels->times_codes : kernels->times_reals)(&layer);
    absorb(output, TC_float32, (int)layer.rows * ROWS);
}

void digest_quant(const struct tc_quant *kernels, int dtype) {
    const int can_fuse = kernels->can_fuse();
    const int64_t taken[] = {3, ROWS - 1};
    for (int i = 0; i < 8 * COLUMNS; i++) ((float *)inputs[1])[i] = (float)(int32_t)(scrambled((uint64_t)i) >> 32) * 0x1p-29f;
    for (int format = 0; format < TC_FORMATS; format++) {
        const tc_packed w = {inputs[2], PANEL_BYTES, ROWS, format < TC_q4_k ? 288 : COLUMNS, format};
        memset(w.data, 0, PANELS * PANEL_BYTES);
        // Four rows are few enough for an emulator, and fill a register of NEON.
        for (int panel = 0; panel < PANELS; panel++) {
            absorb_int(!kernels->encode(&w, panel * TC_PANEL, (const float *)inputs[1] + 300 * panel, 4));
            kernels->take((float *)output, &w, (int64_t[]){panel * TC_PANEL + panel % 4}, 1);
            absorb(output, dtype, (int)w.columns);
        }
        // Any bytes are valid. Without one bit of each, every float16 is finite and every bfloat16 below 2.
        for (int i = 0; i < PANELS * PANEL_BYTES / 8; i++) ((uint64_t *)w.data)[i] = scrambled((uint64_t)i) & 0xBFFFBFFFBFFFBFFFu;
        kernels->take((float *)output, &w, taken, 2);
        absorb(output, dtype, 2 * (int)w.columns);
        for (int rows = 1; rows <= 5; rows += 1 + (rows == 3)) {
            apply_layer(kernels, &w, 0, rows, 0);
            for (int fused = 0; fused < 2 && format > TC_bf16 && rows % 3 == 2; fused++) apply_layer(kernels, &w, 1, rows, fused && can_fuse);
        }
    }
    report("quant", "all", dtype);
}
