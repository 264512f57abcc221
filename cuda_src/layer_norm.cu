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

// A plan in the dtype of the rows. Finding one takes a root and a division in float64, which are slow
// on most cards, so the first threads of a block find one for each of its rows.
struct Plan {
    real scale, centre, offset, inverse;
    int is_settled;

    static DEVICE Plan of(const tc_norm_plan &plan, int is_settled) {
        return {(real)plan.scale, (real)plan.centre, (real)plan.offset, (real)plan.inverse, is_settled};
    }
};

struct Sums { real sum, squares; };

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

    DEVICE Sums measure(const Rows &job, const Plan &plan) const {
        const real scale = plan.scale, centre = plan.centre;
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

    DEVICE void write(const Rows &job, const Plan &plan, real *out) const {
        const real scale = plan.scale, centre = plan.centre, offset = plan.offset, inverse = plan.inverse;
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

__shared__ Sums of_teams[MOST_THREADS];
__shared__ Plan plans[MOST_THREADS];
// Only the first thread of a long row uses these, so they need not take the registers of all.
__shared__ tc_norm_plan planned;
__shared__ row_moments moments;

// Rows of at most one section.
extern "C" __global__ void __launch_bounds__(MOST_THREADS) normalise_short_rows(const Rows job) {
    const tc_norm_rule rule = {job.width, nullptr, nullptr, job.eps, (int)job.centres};
    const int team = (int)job.team, per_block = blockDim.x / team;
    for (int64_t base = (int64_t)blockIdx.x * per_block; base < job.rows; base += (int64_t)gridDim.x * per_block) {
        const int64_t row = base + threadIdx.x / team;
        Lane lane;
        lane.hold(job, job.x + row * job.width, 0, threadIdx.x % team, row < job.rows);
        tc_norm_plan own = first_plan();  // for the row of this thread's number
        Plan plan = Plan::of(own, false);
        // The rows of a block share its barriers, so all go on until the last is settled.
        for (int is_settled = threadIdx.x >= per_block || base + threadIdx.x >= job.rows, goes_on = 1; goes_on;) {
            const Sums sums = lane.measure(job, plan);
            if (threadIdx.x % team == 0) of_teams[threadIdx.x / team] = sums;
            __syncthreads();
            if (!is_settled) {
                is_settled = settle_plan(&own, {of_teams[threadIdx.x].sum, of_teams[threadIdx.x].squares}, &rule);
                plans[threadIdx.x] = Plan::of(own, is_settled);
            }
            goes_on = __syncthreads_or(!is_settled);
            plan = plans[threadIdx.x / team];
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
        if (threadIdx.x == 0) planned = first_plan();
        Plan plan = Plan::of(first_plan(), false);
        int64_t first;
        for (bool is_fresh = true; !plan.is_settled; is_fresh = false) {
            if (threadIdx.x == 0) moments = {};
            for (first = 0; first < sections; first += job.teams) {
                if (is_fresh || sections > job.teams) lane.hold(job, x, first + team, place, true);
                const Sums section = lane.measure(job, plan);
                if (place == 0) of_teams[team] = section;
                __syncthreads();
                for (int i = 0; threadIdx.x == 0 && i < job.teams && first + i < sections; i++)
                    add_section(&moments, {of_teams[i].sum, of_teams[i].squares});
                if (threadIdx.x == 0 && first + job.teams >= sections) {
                    const int is_settled = settle_plan(&planned, moments_of_row(moments), &rule);
                    plans[0] = Plan::of(planned, is_settled);
                }
                __syncthreads();
            }
            plan = plans[0];
        }
        for (first -= job.teams; first >= 0; first -= job.teams) {
            lane.write(job, plan, job.out + row * job.width);
            if (first) lane.hold(job, x, first - job.teams + team, place, true);
        }
    }
}
