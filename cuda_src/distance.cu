// Distances between all pairs, in the order of distance/distance.h. A block makes a square of them
// from one chain of coordinates at a time in shared memory, and a thread keeps 4 x 4 in registers.
#include "distance/distance.h"
#include "common/matrix.cuh"
#include "common/one_dtype.cuh"

namespace tc {

#include "simd/native.h"
#include "distance/metrics.h"

enum { EACH = 4, ACROSS = 16, SIDE = EACH * ACROSS, THREADS = ACROSS * ACROSS };

struct Length { real leveller, inverse; };

struct Points {
    AnyMatrix matrix;
    Length *lengths;  // for the cosine distance
};

struct Job {
    Points a, b;
    real *out;
    int64_t metric;
};

typedef real Chain[TC_CHAIN][SIDE + 1];

struct Stage {
    Chain a, b;
    int underflow, overflow;
};
__shared__ Stage stage;

#define EACH_PAIR TC_UNROLL for (int i = 0; i < EACH; i++) TC_UNROLL for (int j = 0; j < EACH; j++)

// Places beyond the last point repeat it, so that they bring no hazard of their own.
DEVICE void stage_chain(Chain chain, const Points &points, int64_t first, int64_t start, int depth, int metric,
                        int hazard) {
    for (int index = threadIdx.x; index < SIDE * depth; index += THREADS) {
        const int64_t point = lesser(first + index / depth, points.matrix.rows - 1);
        real x = points.matrix.at<real>(point, start + index % depth);
        if (metric == TC_COSINE) x = unit_coordinate(x, points.lengths[point].leveller, points.lengths[point].inverse);
        chain[index % depth][index / depth] = hazard == TC_UNDERFLOW ? magnified(x) : hazard ? shrunk(x) : x;
    }
}

template <bool SQUARES> DEVICE void add_chain(int depth, real sums[EACH][EACH]) {
    real chains[EACH][EACH] = {};
    for (int k = 0; k < depth; k++) {
        const real *a = &stage.a[k][threadIdx.x / ACROSS], *b = &stage.b[k][threadIdx.x % ACROSS];
        EACH_PAIR chains[i][j] = add_difference(chains[i][j], a[i * ACROSS], b[j * ACROSS], SQUARES);
    }
    EACH_PAIR sums[i][j] += chains[i][j];
}

// Without a hazard, write the distances and note any. With one, mend them.
DEVICE void measure_square(const Job &job, int64_t row, int64_t column, int hazard) {
    const int64_t dimensions = job.a.matrix.columns;
    const int metric = (int)job.metric;
    tally totals[EACH][EACH] = {};
    for (int64_t span = 0; span < dimensions; span += TC_SPAN) {
        real sums[EACH][EACH] = {};
        for (int64_t start = span; start < lesser<int64_t>(span + TC_SPAN, dimensions); start += TC_CHAIN) {
            const int depth = (int)lesser<int64_t>(TC_CHAIN, dimensions - start);
            __syncthreads();
            stage_chain(stage.a, job.a, row, start, depth, metric, hazard);
            stage_chain(stage.b, job.b, column, start, depth, metric, hazard);
            __syncthreads();
            if (metric == TC_CITYBLOCK) add_chain<false>(depth, sums);
            else add_chain<true>(depth, sums);
        }
        EACH_PAIR totals[i][j] = tally_plus(totals[i][j], sums[i][j]);
    }
    row += threadIdx.x / ACROSS, column += threadIdx.x % ACROSS;
    EACH_PAIR {
        if (row + i * ACROSS >= job.a.matrix.rows || column + j * ACROSS >= job.b.matrix.rows) continue;
        real &out = job.out[(row + i * ACROSS) * job.b.matrix.rows + column + j * ACROSS];
        const real distance = distance_of(tally_value(totals[i][j]), metric);
        out = hazard == TC_UNDERFLOW ? mend_small(out, distance, metric) : hazard ? mend_large(out, distance) : distance;
        if (!hazard && metric <= TC_SQEUCLIDEAN && is_too_small(distance, metric)) stage.underflow = TC_UNDERFLOW;
        if (!hazard && metric == TC_EUCLIDEAN && is_too_large(distance)) stage.overflow = TC_OVERFLOW;
    }
}

}  // namespace tc

using namespace tc;

extern "C" __global__ void find_lengths(const __grid_constant__ Points points) {
    const AnyMatrix &matrix = points.matrix;
    const int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t point = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; point < matrix.rows; point += threads) {
        real largest = 0;
        for (int64_t k = 0; k < matrix.columns; k++) largest = larger_magnitude(largest, matrix.at<real>(point, k));
        const real leveller = leveller_of(largest);
        tally squares = {0, 0};
        for (int64_t k = 0; k < matrix.columns; k++) squares = add_square(squares, matrix.at<real>(point, k), leveller);
        points.lengths[point] = {leveller, inverse_length(squares)};
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) measure(const __grid_constant__ Job job) {
    const int64_t across = ceil_div(job.b.matrix.rows, SIDE);
    for (int64_t square = blockIdx.x; square < ceil_div(job.a.matrix.rows, SIDE) * across; square += gridDim.x) {
        if (threadIdx.x == 0) stage.underflow = stage.overflow = 0;
#pragma unroll 1
        for (int hazard = 0; hazard <= TC_OVERFLOW; hazard++) {
            if (!hazard || hazard & (stage.underflow | stage.overflow))
                measure_square(job, square / across * SIDE, square % across * SIDE, hazard);
            __syncthreads();
        }
    }
}
