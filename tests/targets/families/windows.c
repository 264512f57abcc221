// The digests of moving windows and pooling.
#include "../digest.h"
#include "windows/moving.h"
#include "windows/pooling.h"

void digest_moving(const struct tc_moving *kernels, int dtype) {
    const int lanes = 64 / SIZES[dtype];
    for (int statistic = TC_MOVING_SUM; statistic <= TC_MOVING_MAX; statistic++) {
        fill(inputs[0], dtype, 100 * lanes, 80 * lanes);
        tc_moving_tile tile = {statistic, 2, 1, 9, 0, 10, 64, 64, inputs[0] + 9 * 64, inputs[0], NULL, 128};
        kernels->summarise(&tile, scratch);
        kernels->slide(&tile);
        absorb(inputs[0], dtype, 90 * lanes);

        fill(inputs[0], dtype, 100 * lanes, 100 * lanes);
        kernels->summarise(&tile, scratch + 64);
        kernels->merge(statistic, scratch, scratch + 64, 128, 64);
        tile.extra = 3, tile.chunks = 1, tile.body = inputs[0] + 30 * 64, tile.cores = scratch;
        kernels->slide(&tile);
        kernels->scale(inputs[0], 9 * 64, 0x1p-88);
        absorb(inputs[0], dtype, 9 * lanes);
    }
    kernels->transpose(output, 19 * SIZES[dtype], inputs[0], 21 * SIZES[dtype], 19, 21);
    absorb(output, dtype, 19 * 21);
    report("moving", "all", dtype);
}

void digest_pooling(const struct tc_pooling *kernels, int dtype) {
    const int size = SIZES[dtype];
    fill(inputs[0], dtype, 12 * 70, 9 * 70);
    for (int kind = 0; kind < 16; kind++) {
        const int stride = 1 + kind / 4, side = 2 + kind / 2 % 2, rows = 9 / stride, columns = 67 / stride;
        const tc_pool part = {kind % 2, {side, stride}, {side, stride}, inputs[0], 70 * size, 12, 70, 1, 1,
                              output, columns * size, rows, columns, scratch, 1024};
        kernels->pool(&part);
        absorb(output, dtype, rows * columns);
    }
    report("pooling", "all", dtype);
}
