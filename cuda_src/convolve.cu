// Two-dimensional correlation, in the order of convolve/convolve.h. A block makes a square of
// outputs from a window in shared memory, and a thread slides along it for a few neighbours.
#include "common/matrix.cuh"
#include "common/numbers.cuh"

namespace tc {

#include "simd/native.h"

enum Boundary : int64_t { FILL, WRAP, SYMMETRIC };
enum { SIDE = 32, OUTPUTS = 4, THREADS = SIDE * SIDE / OUTPUTS };
enum { STAGED = 32 };  // the most rows and columns of weights that are in shared memory at once

#if TC_REAL
struct Total {
    tally pieces = {0, 0};
    DEVICE void add(number chain) { pieces = tally_plus(pieces, chain); }
    DEVICE number value() const { return tally_value(pieces); }
};
#else
struct Total {
    number pieces = 0;
    DEVICE void add(number chain) { pieces += chain; }
    DEVICE number value() const { return pieces; }
};
#endif

struct Job {
    AnyMatrix image, weights;
    number *out;
    int64_t rows, columns, top, left, piece_height, piece_width;
    Boundary boundary;
    uint64_t fill_bits;
};

struct Stage {
    number window[SIDE + STAGED - 1][SIDE + STAGED + 1];  // the odd length spreads a warp's rows over the banks
    number weights[STAGED][STAGED];
};
__shared__ Stage stage;

// The pixel that stands at a position along one axis, or -1 for the fill value.
DEVICE int64_t pixel_at(int64_t position, int64_t length, Boundary boundary) {
    if (position >= 0 && position < length) return position;
    if (boundary == FILL || length == 0) return -1;
    const int64_t period = boundary == WRAP ? length : 2 * length, within = (position % period + period) % period;
    return within < length ? within : period - 1 - within;
}

// Continue the chains with `height` by `width` weights from (p, q) on.
DEVICE void add_products(const Job &job, int64_t row, int64_t column, int64_t p, int64_t q,
                         int height, int width, number chains[OUTPUTS]) {
    number fill;
    memcpy(&fill, &job.fill_bits, sizeof fill);
    __syncthreads();
    for (int j = threadIdx.x % SIDE; j < SIDE + width - 1; j += SIDE) {
        const int64_t x = pixel_at(column - job.left + q + j, job.image.columns, job.boundary);
        for (int i = threadIdx.x / SIDE; i < SIDE + height - 1; i += THREADS / SIDE) {
            const int64_t y = pixel_at(row - job.top + p + i, job.image.rows, job.boundary);
            stage.window[i][j] = x < 0 || y < 0 ? fill : job.image.at<number>(y, x);
        }
    }
    for (int i = threadIdx.x; i < height * width; i += THREADS)
        stage.weights[i / width][i % width] = job.weights.at<number>(p + i / width, q + i % width);
    __syncthreads();

    for (int i = 0; i < height; i++) {
        const number *pixels = &stage.window[threadIdx.x * OUTPUTS / SIDE + i][threadIdx.x * OUTPUTS % SIDE];
        number near[OUTPUTS];
#pragma unroll
        for (int k = 1; k < OUTPUTS; k++) near[k] = pixels[k - 1];
#pragma unroll 4
        for (int j = 0; j < width; j++) {
#pragma unroll
            for (int k = 0; k < OUTPUTS; k++) {
                near[k] = k + 1 < OUTPUTS ? near[k + 1] : pixels[j + k];
                chains[k] = muladd(stage.weights[i][j], near[k], chains[k]);
            }
        }
    }
}

DEVICE void correlate_square(const Job &job, int64_t row, int64_t column) {
    Total totals[OUTPUTS];
    number chains[OUTPUTS];
    for (int64_t p = 0; p < job.weights.rows; p += job.piece_height) {
        for (int64_t q = 0; q < job.weights.columns; q += job.piece_width) {
            const int height = (int)lesser(job.piece_height, job.weights.rows - p);
            const int width = (int)lesser(job.piece_width, job.weights.columns - q);
            const int together = width <= STAGED ? STAGED : 1;  // a row must end before the next one starts
#pragma unroll
            for (int k = 0; k < OUTPUTS; k++) chains[k] = 0;
            for (int i = 0; i < height; i += together)
                for (int j = 0; j < width; j += STAGED)
                    add_products(job, row, column, p + i, q + j, lesser(together, height - i),
                                 lesser<int>(STAGED, width - j), chains);
#pragma unroll
            for (int k = 0; k < OUTPUTS; k++) totals[k].add(chains[k]);
        }
    }
    // A tally would lose the sign of a chain that underflowed to -0.
    const bool one_piece = job.piece_height == job.weights.rows && job.piece_width == job.weights.columns;
    row += threadIdx.x * OUTPUTS / SIDE, column += threadIdx.x * OUTPUTS % SIDE;
#pragma unroll
    for (int k = 0; k < OUTPUTS; k++)
        if (row < job.rows && column + k < job.columns)
            job.out[row * job.columns + column + k] = one_piece ? chains[k] : totals[k].value();
}

}  // namespace tc

using namespace tc;

extern "C" __global__ void __launch_bounds__(THREADS, 2) correlate(const __grid_constant__ Job job) {
    const int64_t across = ceil_div(job.columns, SIDE);
    for (int64_t square = blockIdx.x; square < ceil_div(job.rows, SIDE) * across; square += gridDim.x)
        correlate_square(job, square / across * SIDE, square % across * SIDE);
}
