// `rms_norm` and `layer_norm` of compact rows, in the CPU's order of sums.
//
// A *team* of threads holds a section in registers, each thread one lane of it. A row has one team
// or several; if it has more sections than that, the earlier ones are read twice.
#include "layer_norm/layer_norm.h"
#include "common/one_dtype.cuh"

namespace tc {

#include "layer_norm/norm_plan.h"

enum { STEPS = SECTION / STEP_LANES, MOST_THREADS = 256 };

struct Rows {
    const real *x, *weight, *bias;
    real *out;
    int64_t rows, width, centres;
    int64_t team;   // STEP_LANES, or a smaller power of two that covers the row
    int64_t teams;  // of a row; if there are several, a block has just one row
    double eps;
};

struct Lane {
    real held[STEPS];
    int64_t first;
    int left;  // elements of the section from `first` on

    DEVICE void hold(const Rows &job, const real *x, int64_t section, int lane, bool active) {
        first = section * SECTION + lane;
        left = active ? (int)lesser<int64_t>(job.width - first, SECTION) : 0;
#pragma unroll
        for (int step = 0; step < STEPS; step++) held[step] = step * STEP_LANES < left ? x[first + step * STEP_LANES] : 0;
    }

    DEVICE tc_norm_moments measure(const Rows &job, const tc_norm_plan &plan) const {
        const real scale = (real)plan.scale, centre = (real)plan.centre;
        real sum = 0, squares = 0;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            const real deviation = held[step] * scale - centre;
            if (step * STEP_LANES < left) sum += deviation, squares = fma(deviation, deviation, squares);
        }
        for (int half = (int)job.team / 2; half; half /= 2)
            sum += __shfl_xor_sync(~0u, sum, half), squares += __shfl_xor_sync(~0u, squares, half);
        return {job.centres ? sum : 0, squares};
    }

    DEVICE void write(const Rows &job, const tc_norm_plan &plan, real *out) const {
        const real scale = (real)plan.scale, centre = (real)plan.centre, offset = (real)plan.offset, inverse = (real)plan.inverse;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step * STEP_LANES >= left) break;
            const int64_t at = first + step * STEP_LANES;
            const real weight = job.weight ? __ldg(job.weight + at) : 1, bias = job.bias ? __ldg(job.bias + at) : (real)-0.0;
            out[at] = fma((held[step] * scale - centre - offset) * inverse, weight, bias);
        }
    }
};

}  // namespace tc

using namespace tc;

__shared__ tc_norm_moments of_teams[MOST_THREADS / STEP_LANES];

// Rows of at most one section.
extern "C" __global__ void __launch_bounds__(MOST_THREADS) normalise_short_rows(const Rows job) {
    const tc_norm_rule rule = {job.width, nullptr, nullptr, job.eps, (int)job.centres};
    const int team = (int)job.team, per_block = blockDim.x / team;
    for (int64_t base = (int64_t)blockIdx.x * per_block; base < job.rows; base += (int64_t)gridDim.x * per_block) {
        const int64_t row = base + threadIdx.x / team;
        Lane lane;
        lane.hold(job, job.x + row * job.width, 0, threadIdx.x % team, row < job.rows);
        tc_norm_plan plan = first_plan();
        // The rows of a warp share its shuffles, so all go on until the last is settled.
        for (int settled = row >= job.rows, all = 0; !all;) {
            const tc_norm_moments moments = lane.measure(job, plan);
            all = settled = settled || settle_plan(&plan, moments, &rule);
            for (int half = team; half < 32; half *= 2) all &= __shfl_xor_sync(~0u, all, half);
        }
        lane.write(job, plan, job.out + row * job.width);
    }
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS) normalise_long_rows(const Rows job) {
    const tc_norm_rule rule = {job.width, nullptr, nullptr, job.eps, (int)job.centres};
    const int team = threadIdx.x / STEP_LANES, place = threadIdx.x % STEP_LANES;
    const int64_t sections = ceil_div(job.width, SECTION);
    for (int64_t row = blockIdx.x; row < job.rows; row += gridDim.x) {
        const real *x = job.x + row * job.width;
        Lane lane;
        tc_norm_plan plan = first_plan();
        int64_t first;
        for (bool settled = false; !settled;) {
            row_moments moments = {};
            for (first = 0; first < sections; first += job.teams) {
                if (plan.attempt == 0 || sections > job.teams) lane.hold(job, x, first + team, place, true);
                const tc_norm_moments section = lane.measure(job, plan);
                if (place == 0) of_teams[team] = section;
                __syncthreads();
                for (int i = 0; i < job.teams && first + i < sections; i++) add_section(&moments, of_teams[i]);
                __syncthreads();
            }
            settled = settle_plan(&plan, moments_of_row(moments), &rule);
        }
        for (first -= job.teams; first >= 0; first -= job.teams) {
            lane.write(job, plan, job.out + row * job.width);
            if (first) lane.hold(job, x, first - job.teams + team, place, true);
        }
    }
}
