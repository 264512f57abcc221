// The digests of convolutions, distances and eigenproblems.
#include "../digest.h"
#include "convolve/convolve.h"
#include "distance/distance.h"
#include "eigen/eigen.h"

void digest_convolve(const struct tc_convolve *kernels, int dtype) {
    const int size = SIZES[dtype];
    fill(inputs[0], dtype, 20 * 90, 20 * 90 - 200);
    fill_signed(inputs[1], dtype, 256);
    for (int height = 1; height <= 9; height++) {
        const int rows = 12 - height, width = height % 2 ? height : 11 - height;
        const tc_window window = {inputs[0] + (height == 3) * 8 * 90 * size, inputs[1], output, 90 * size, 77 * size,
                                  rows, 77, height, width};
        kernels->correlate(&window);
        absorb(output, dtype, rows * 77);
    }
    for (int taps = 5; taps <= 128; taps += 41) {
        kernels->correlate_vectors(inputs[0], inputs[1], taps, output, 2 * TC_VECTOR_TILE);
        absorb(output, dtype, 2 * TC_VECTOR_TILE / size);
    }
    memset(scratch, 0, 1024);
    for (int piece = 0; piece < 3; piece++) kernels->add_piece(scratch, scratch + 512, inputs[0] + piece * 512, 512);
    kernels->settle(scratch, scratch + 512, 512);
    absorb(scratch, dtype, 512 / size);
    report("convolve", "all", dtype);
}

void digest_distance(const struct tc_distance *kernels, int dtype) {
    const int size = SIZES[dtype], stride = 64 * size;
    fill_signed(inputs[0], dtype, 7 * 70);
    fill_signed(inputs[1], dtype, 64 * 70);
    for (int metric = TC_EUCLIDEAN; metric <= TC_CITYBLOCK; metric++) {
        for (int depth = 1; depth <= 70; depth += depth < 4 ? 1 : 33) {
            const tc_pairs pairs = {inputs[0], 70 * size, size, 7, {inputs[1], stride, depth, 53}, output, 53 * size};
            absorb_int(kernels->measure(&pairs, metric));
            absorb(output, dtype, 7 * 53);
        }
        memset(scratch, 0, 2 * stride);
        for (int span = 0; span < 3; span++) kernels->add_span(scratch, scratch + stride, output + span * stride, stride);
        absorb_int(kernels->settle(scratch, scratch + stride, stride, metric));
        absorb(scratch, dtype, 64);
    }
    report("distance", "measure", dtype);

    const tc_points points = {inputs[2], stride, 5, 64};
    for (int hazard = TC_UNDERFLOW; hazard <= TC_OVERFLOW; hazard++) {
        fill(inputs[2], dtype, 6 * 64, 3 * 64);
        absorb_int(!kernels->has_tiny(&points));
        kernels->rescale(&points, hazard);
        absorb(inputs[2], dtype, 5 * 64);
        kernels->mend(inputs[2] + 5 * stride, inputs[2], stride, TC_EUCLIDEAN, hazard);
        absorb(inputs[2] + 5 * stride, dtype, 64);
    }
    fill(inputs[2], dtype, 5 * 64, 4 * 64);
    memset(scratch, 0, 3 * stride);
    for (int pass = TC_FIND_LARGEST; pass <= TC_DIVIDE_BY_LENGTH; pass++) kernels->normalize(&points, scratch, pass);
    absorb(inputs[2], dtype, 5 * 64);
    report("distance", "rescale", dtype);
}

void digest_eigen(const struct tc_eigen *kernels, int dtype) {
    for (int order = 1; order <= 9; order += order < 5 ? 1 : 4) {
        const int count = order < 5 ? 37 : 3;
        const tc_stack stack = {inputs[0], output, order == 5 ? NULL : inputs[1], count, order, order % 2};
        fill_signed(inputs[0], dtype, count * order * order);
        absorb_int(!kernels->jacobi(&stack, scratch));
        absorb(output, dtype, count * order);
        if (stack.vectors) absorb(stack.vectors, dtype, count * order * order);
    }
    for (int order = 17; kernels->ql && order <= 35; order += 9) {
        const tc_stack stack = {inputs[0], output, inputs[1], 1, order, order % 2};
        fill_signed(inputs[0], dtype, order * order);
        absorb_int(!kernels->ql(&stack, scratch));
        absorb(output, dtype, order);
        absorb(stack.vectors, dtype, order * order);
    }
    report("eigen", "all", dtype);
}
