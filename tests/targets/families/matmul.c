// The digests of matrix products. Each target cuts the same work into tiles of its own.
#include "../digest.h"
#include "matmul/matmul.h"

static void multiply(const struct tc_matmul *kernels, int size, int rows, int columns, int terms, tc_ending ending) {
    const int width = kernels->vectors * kernels->lanes, pitch = 80 * size;
    kernels->pack(scratch, terms * width * size, inputs[1], columns * size, terms, columns);
    for (int column = 0; column < columns; column += width) {
        const int wide = lesser(width, columns - column), last = (wide - 1) / kernels->lanes;
        for (int row = 0, height; row < rows; row += height) {
            height = lesser(kernels->most_rows[last], rows - row);
            const tc_tiles tile = {
                .a = inputs[0] + row * terms * size, .a_row = terms * size, .a_term = size,
                .b = scratch + column * terms * size, .b_term = width * size,
                .c = output + row * pitch + column * size, .c_row = pitch,
                .terms = terms, .count = 1, .last_lanes = wide - last * kernels->lanes, .ending = ending,
                .ahead = ending == TC_ADD ? inputs[0] : NULL, .soon = scratch, .soon_term = 1,
            };
            kernels->tiles[last][height - 1](&tile);
        }
    }
}

void digest_matmul(const struct tc_matmul *kernels, int dtype) {
    const int size = SIZES[dtype];
    fill_signed(inputs[0], dtype, 2000);
    fill_signed(inputs[1], dtype, 5000);
    for (int rows = 1; rows <= TC_TILE_ROWS; rows++) {
        for (int columns = 1 + rows % 3; columns <= 70; columns += 3) {
            multiply(kernels, size, rows, columns, 2, TC_STORE);
            multiply(kernels, size, rows, columns, rows == 6 && columns > 60 ? 67 : 3, TC_ADD);
            for (int row = 0; row < rows; row++) absorb(output + row * 80 * size, dtype, columns);
        }
    }
    multiply(kernels, size, 7, 64, 5, TC_RESUME);
    for (int row = 0; row < 7; row++) absorb(output + row * 80 * size, dtype, 64);
    const tc_tiles row = {.a = inputs[0], .a_term = size, .b = inputs[1], .b_term = 50 * size, .c = output,
                          .a_row = 30 * size, .c_row = 80 * size, .terms = 3 * TC_ROW_TERMS, .count = 48 / kernels->lanes};
    kernels->two_rows(&row);
    absorb(output + row.c_row, dtype, 48);
    kernels->lone_row(&row);
    kernels->add(output, inputs[0], 37);
    absorb(output, dtype, 48);
    report("matmul", "tiles", dtype);

    for (int terms = 1; terms < 90; terms += 3) {
        const int columns = 1 + terms % 4;
        const tc_dots dots = {inputs[0], inputs[1], output, terms * size, size, 9, terms, inputs[0] + 9 * terms * size,
                              terms * size, 9 * size, columns};
        kernels->dots(&dots);
        absorb(output, dtype, 9 * columns);
    }
    const tc_tiles runs = {.a = inputs[0], .a_term = size, .b = inputs[1], .b_term = 3 * size, .c = output,
                           .terms = 50, .last_lanes = 1};
    kernels->runs_abreast(&runs);
    absorb(output, dtype, 1);
    for (int across = 0; kernels->centre && across < 2; across++) {
        const tc_centring centring = {inputs[1], inputs[1] + 40 * size, inputs[1] + 80 * size};
        kernels->centre(output, inputs[0], 40 * size, 5, 37, &centring, across);
        absorb(output, dtype, 5 * 37);
    }
    report("matmul", "rows", dtype);

    for (int gaps = 0; kernels->expand_to_rows && gaps < 2; gaps++) {
        const tc_complex_block along = {inputs[1], 5, 90 * size, 21, (2 + 2 * gaps) * size};
        const tc_complex_block down = {inputs[1], 21, (2 + 2 * gaps) * size, 5, 90 * size};
        kernels->expand_to_panels(output, 42 * size, 0, &along);
        absorb(output, dtype, 4 * 5 * 21);
        kernels->expand_to_rows(output, &down);
        absorb(output, dtype, 4 * 5 * 21);
    }
    report("matmul", "complex", dtype);
}
