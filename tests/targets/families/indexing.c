// The digests of gathers, scatters and masks.
#include "../digest.h"
#include "indexing/indexing.h"

enum { LENGTH = 61, PICKS = 300 };
static uint64_t words[COUNT / 64 + 1];
static ptrdiff_t offsets[COUNT];

static void digest_masks(const struct tc_indexing *kernels) {
    const ptrdiff_t shape[] = {7, 11, 60}, strides[] = {-8, 1000, 3};
    for (int i = 0; i < COUNT; i++) scratch[i] = (char)(inputs[0][8 * i] & (i < COUNT / 2 ? 0x81 : i % 40 ? 0 : 1));
    const int count = (int)kernels->pack(words, scratch, COUNT) - 5;
    absorb((const char *)words, TC_uint64, COUNT / 64 + 1);
    for (int size = 1; size <= 8; size *= 2) {
        kernels->compress(output, inputs[1], size, words, 5, count);
        absorb(output, TC_uint8, count * size);
    }
    for (int ndim = 2; ndim <= 3; ndim++) {
        kernels->positions(offsets, 2, 1, words, 5, count);
        kernels->coordinates((ptrdiff_t *)output, offsets, lesser(count, PICKS), ndim, shape);
        absorb(output, TC_int64, lesser(count, PICKS) * ndim);
        kernels->unravel(offsets, lesser(count, PICKS), ndim, shape, strides);
        absorb((const char *)offsets, TC_int64, count);
    }
}

static void digest_move(tc_move move, int dtype, int given, int row) {
    const tc_rows rows = {output, inputs[2], offsets, PICKS, 8 * row, 1, 0, 0, row * SIZES[dtype]};
    fill(output, dtype, COUNT, COUNT);
    fill(inputs[2], given, 2 * COUNT, 2 * COUNT);
    move.rows(&rows);
    absorb_int((int)move.elements(&rows, (const char *)offsets, 64 * (LENGTH - 1)));
    absorb(output, dtype, COUNT);
    absorb(inputs[2], given, COUNT);
}

void digest_indexing(const struct tc_indexing *kernels, int dtype) {
    fill(inputs[0], dtype, COUNT, 0);
    fill(inputs[1], dtype, COUNT, 0);
    digest_masks(kernels);
    absorb_int(kernels->are_within(inputs[0], PICKS, LENGTH));
    for (int mode = TC_CLIP; mode > TC_RAISE; mode--) {
        absorb_int(kernels->locate(offsets, 0, inputs[0], PICKS, LENGTH, 64, mode));
        absorb((const char *)offsets, dtype, PICKS);
    }
    for (int row = 1; row < 20; row += 2 * row) {
        for (int of = TC_int8; of <= TC_float64; of++) {
            for (int operation = 0; operation < TC_AT_OPERATIONS && of != TC_float16; operation++)
                digest_move(kernels->update[operation][of], of, of, row);
            digest_move(kernels->gather, TC_uint8, TC_uint8, row * SIZES[of] / 8 + row);
            digest_move(kernels->put, of, of, row);
        }
        digest_move(kernels->update_float32_by_float64[TC_AT_ADD], TC_float32, TC_float64, row);
    }
    report("indexing", "all", dtype);
}
