// Quantized weights, in the CPU's panels and with its order of sums: chains of 256 terms, added in turn.
#include "quant/quant.h"
#include "common/one_dtype.cuh"

namespace tc {

#include "simd/native.h"

#include "quant/bytes.h"
#include "quant/formats.h"

struct Layer {
    tc_packed w;
    const char *x;  // compact rows of float32, or of tc_rounded
    int64_t rows;
    const float *bias;
    float *out;
};

// Calls `visit` with a value whose `code` is the format, as a constant.
template <int CODE> struct Format { static constexpr int code = CODE; };
#define CASE(name) case TC_##name: return visit(Format<TC_##name>());
template <class Visit> DEVICE void with_format(int format, Visit visit) { switch (format) { TC_ALL_FORMATS(CASE) } }
template <class Visit> DEVICE void with_coded_format(int format, Visit visit) { switch (format) { TC_CODED_FORMATS(CASE) } }
#undef CASE

#define EACH(name, count) TC_UNROLL for (int name = 0; name < (count); name++)

DEVICE fields fields_of(int format, const tc_packed &w, int64_t row, int64_t chain) {
    return fields_at(format, &w, (uint64_t)row / TC_PANEL, (uint64_t)row % TC_PANEL, chain);
}

// Four neighbouring weights of a chain that has `terms`; zeros after its end.
DEVICE Pack<float, 4> weights_of(int format, fields f, int step, int quad, int terms) {
    Pack<float, 4> weights;
    if (is_float(format)) {
        const int first = step * TC_STEP + quad * 4;
        EACH(i, 4) weights.at[i] = first + i < terms ? float_weight_of(format, f, first + i) : 0;
    } else {
        const line l = line_of(format, f, step, groups_of(format) * quad / QUADS);
        const ni codes = signed_codes_of(format, f, step, quad);
        EACH(i, 4) weights.at[i] = weight_of(format, l, codes, i);
    }
    return weights;
}

DEVICE int terms_of(const tc_packed &w, int64_t chain) { return (int)lesser<int64_t>(w.columns - chain * TC_CHAIN, TC_CHAIN); }

DEVICE void write_out(const Layer &job, int64_t row, int64_t column, float total) {
    if (row < job.rows && column < job.w.rows) job.out[row * job.w.rows + column] = job.bias ? total + job.bias[column] : total;
}

// For few rows of x: a block takes one of them and a panel, and a thread one chain.
enum { THREADS = 256 };
__shared__ float chain_sums[THREADS];

template <class Chain> DEVICE void sum_chains(const Layer &job, Chain sum_of) {
    const int64_t row = blockIdx.x % (unsigned)job.rows, chains = ceil_div(job.w.columns, TC_CHAIN);
    const int64_t column = (int64_t)(blockIdx.x / (unsigned)job.rows) * TC_PANEL + threadIdx.x % TC_PANEL;
    const int at_once = blockDim.x / TC_PANEL, mine = threadIdx.x / TC_PANEL;
    float total = 0;
    for (int64_t first = 0; first < chains; first += at_once) {
        if (first + mine < chains) chain_sums[threadIdx.x] = sum_of(row, column, first + mine);
        __syncthreads();
        for (int i = 0; mine == 0 && i < at_once && first + i < chains; i++) total += chain_sums[i * TC_PANEL + threadIdx.x];
        __syncthreads();
    }
    if (mine == 0) write_out(job, row, column, total);
}

DEVICE float chain_of_reals(int format, const Layer &job, int64_t row, int64_t column, int64_t chain) {
    const float *x = (const float *)job.x + row * job.w.columns + chain * TC_CHAIN;
    const fields f = fields_of(format, job.w, column, chain);
    const int terms = terms_of(job.w, chain);
    float sum = 0;
    for (int step = 0; step < terms / TC_STEP; step++) EACH(quad, QUADS) {
        const Pack<float, 4> weights = weights_of(format, f, step, quad, TC_CHAIN);
        EACH(i, 4) sum = n_fma(weights.at[i], x[step * TC_STEP + quad * 4 + i], sum);
    }
    for (int term = terms & -TC_STEP; is_float(format) && term < terms; term++) sum = n_fma(float_weight_of(format, f, term), x[term], sum);
    return sum;
}

DEVICE ni plus_quad(ni sum, ni weights, ni x) { return plus_products(ANY_SIGNED, 0, sum, weights, x); }

DEVICE float chain_of_codes(int format, const Layer &job, int64_t row, int64_t column, int64_t chain) {
    const tc_rounded *x = (const tc_rounded *)job.x + row * (job.w.columns / TC_STEP) + chain * STEPS;
    const fields f = fields_of(format, job.w, column, chain);
    const int steps = terms_of(job.w, chain) / TC_STEP, quads = QUADS / groups_of(format);
    float sum = 0;
#pragma unroll 2
    for (int step = 0; step < steps; step++) {
        EACH(group, groups_of(format)) {
            ni dot = 0;
            EACH(i, quads) dot = plus_quad(dot, centred(format, codes_of(format, f, step, group * quads + i)), x[step].quads[group * quads + i]);
            sum = plus_group(sum, dot, scale_of(format, f, step, group), x[step].scale);
        }
        if (has_minimum(format)) sum = less_minimum(sum, minimum_of(format, f, step), x[step].sum);
    }
    return sum;
}

// For many rows: a block unpacks a step of 128 rows of the weights for 64 rows of x. A thread sums 4 by 8.
enum { TILE_ROWS = 64, TILE_COLUMNS = 128, OWN_ROWS = 4, OWN_COLUMNS = 8, ACROSS = TILE_COLUMNS / OWN_COLUMNS };
typedef float OwnSums[OWN_ROWS][OWN_COLUMNS];

struct Tile {
    int64_t row, column;
    DEVICE Tile(const Layer &job) {
        const unsigned down = (unsigned)ceil_div(job.rows, TILE_ROWS);
        row = (int64_t)(blockIdx.x % down) * TILE_ROWS, column = (int64_t)(blockIdx.x / down) * TILE_COLUMNS;
    }
    // A thread's columns are two runs of four, so that a warp reads shared memory without conflicts.
    static DEVICE int own_row(int i) { return threadIdx.x / ACROSS * OWN_ROWS + i; }
    static DEVICE int own_column(int j) { return j / 4 * (TILE_COLUMNS / 2) + threadIdx.x % ACROSS * 4 + j % 4; }
};

// `stage` fills shared memory with a step. Two threads share each row of the weights, and have a `half` each.
template <class Stage, class Take> DEVICE void sum_tile(const Layer &job, Stage stage, Take take) {
    const Tile tile(job);
    const int64_t staged_row = lesser<int64_t>(tile.column + threadIdx.x % TILE_COLUMNS, job.w.rows - 1);
    OwnSums totals = {};
    for (int64_t chain = 0; chain * TC_CHAIN < job.w.columns; chain++) {
        OwnSums sums = {};
        for (int step = 0; step * TC_STEP < terms_of(job.w, chain); step++) {
            stage(tile, staged_row, (int)(threadIdx.x / TILE_COLUMNS), chain, step);
            __syncthreads();
            take(sums);
            __syncthreads();
        }
        EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) totals[i][j] += sums[i][j];
    }
    EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) write_out(job, tile.row + Tile::own_row(i), tile.column + Tile::own_column(j), totals[i][j]);
}

__shared__ __align__(16) float real_weights[TC_STEP][TILE_COLUMNS];
__shared__ __align__(16) float real_rows[TC_STEP][TILE_ROWS + 4];

DEVICE void stage_reals(const Layer &job, const Tile &tile, int64_t staged_row, int half, int64_t chain, int step) {
    with_format(job.w.format, [&](auto format) {
        const fields f = fields_of(format.code, job.w, staged_row, chain);
        EACH(i, QUADS / 2) {
            const int quad = half * QUADS / 2 + i;
            const Pack<float, 4> weights = weights_of(format.code, f, step, quad, terms_of(job.w, chain));
            EACH(byte, 4) real_weights[quad * 4 + byte][threadIdx.x % TILE_COLUMNS] = weights.at[byte];
        }
    });
    const int64_t term = chain * TC_CHAIN + step * TC_STEP + threadIdx.x % TC_STEP;
    EACH(i, TILE_ROWS * TC_STEP / THREADS) {
        const int row = i * (THREADS / TC_STEP) + threadIdx.x / TC_STEP;
        const bool exists = tile.row + row < job.rows && term < job.w.columns;
        real_rows[threadIdx.x % TC_STEP][row] = exists ? ((const float *)job.x)[(tile.row + row) * job.w.columns + term] : 0;
    }
}

DEVICE void take_reals(OwnSums sums) {
#pragma unroll 8
    for (int term = 0; term < TC_STEP; term++) EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS)
        sums[i][j] = n_fma(real_weights[term][Tile::own_column(j)], real_rows[term][Tile::own_row(i)], sums[i][j]);
}

__shared__ __align__(16) ni coded_weights[QUADS][TILE_COLUMNS];
__shared__ __align__(16) float weight_scales[2][TILE_COLUMNS];  // of each group, or the scale and the minimum
__shared__ __align__(16) tc_rounded rounded_rows[TILE_ROWS];

DEVICE void stage_codes(const Layer &job, const Tile &tile, int64_t staged_row, int half, int64_t chain, int step) {
    with_coded_format(job.w.format, [&](auto format) {
        const fields f = fields_of(format.code, job.w, staged_row, chain);
        const int column = threadIdx.x % TILE_COLUMNS;
        EACH(i, QUADS / 2) coded_weights[half * QUADS / 2 + i][column] = centred(format.code, codes_of(format.code, f, step, half * QUADS / 2 + i));
        weight_scales[half][column] = half && has_minimum(format.code) ? minimum_of(format.code, f, step) : scale_of(format.code, f, step, half);
    });
    typedef Pack<int, 4> Piece;
    constexpr int PIECES = sizeof(tc_rounded) / sizeof(Piece);
    if (threadIdx.x < TILE_ROWS * PIECES) {
        const int64_t row = lesser<int64_t>(tile.row + threadIdx.x / PIECES, job.rows - 1);
        const tc_rounded *x = (const tc_rounded *)job.x + row * (job.w.columns / TC_STEP) + chain * STEPS + step;
        ((Piece *)rounded_rows)[threadIdx.x] = ((const Piece *)x)[threadIdx.x % PIECES];
    }
}

DEVICE void take_codes(int format, OwnSums sums) {
    const int quads = QUADS / groups_of(format);
    for (int group = 0; group < groups_of(format); group++) {
        ni dots[OWN_ROWS][OWN_COLUMNS] = {};
        for (int first = group * quads; first < (group + 1) * quads; first += 4) EACH(quad, 4) EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS)
            dots[i][j] = plus_quad(dots[i][j], coded_weights[first + quad][Tile::own_column(j)], rounded_rows[Tile::own_row(i)].quads[first + quad]);
        EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS)
            sums[i][j] = plus_group(sums[i][j], dots[i][j], weight_scales[group][Tile::own_column(j)], rounded_rows[Tile::own_row(i)].scale);
    }
    if (has_minimum(format)) EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS)
        sums[i][j] = less_minimum(sums[i][j], weight_scales[1][Tile::own_column(j)], rounded_rows[Tile::own_row(i)].sum);
}

}  // namespace tc

using namespace tc;

extern "C" __global__ void __launch_bounds__(THREADS) row_times_reals(const __grid_constant__ Layer job) {
    with_format(job.w.format, [&](auto format) { sum_chains(job, [&](auto... place) { return chain_of_reals(format.code, job, place...); }); });
}

extern "C" __global__ void __launch_bounds__(THREADS) row_times_codes(const __grid_constant__ Layer job) {
    with_coded_format(job.w.format, [&](auto format) { sum_chains(job, [&](auto... place) { return chain_of_codes(format.code, job, place...); }); });
}

extern "C" __global__ void __launch_bounds__(THREADS) tile_times_reals(const __grid_constant__ Layer job) {
    sum_tile(job, [&](auto... place) { stage_reals(job, place...); }, [&](OwnSums sums) { take_reals(sums); });
}

extern "C" __global__ void __launch_bounds__(THREADS) tile_times_codes(const __grid_constant__ Layer job) {
    sum_tile(job, [&](auto... place) { stage_codes(job, place...); }, [&](OwnSums sums) { take_codes(job.w.format, sums); });
}

// Eight threads share a step. Those after the last repeat it, since a whole warp takes part in a shuffle.
extern "C" __global__ void round_steps(tc_rounded *to, const float *x, int64_t steps) {
    const int64_t step = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / QUADS;
    const int quad = threadIdx.x % QUADS;
    float values[4];
    ni largest = 0, codes = 0;
    EACH(i, 4) {
        values[i] = x[lesser(step, steps - 1) * TC_STEP + quad * 4 + i];
        largest = max(largest, n_bits(values[i]) & ~SIGN_BIT);
    }
    EACH(level, 3) largest = max(largest, __shfl_xor_sync(~0u, largest, 1 << level));
    EACH(i, 4) codes |= (activation_code(values[i], n_from_bits(max(largest, 1u))) & 0xFF) << 8 * i;
    ni sum = plus_quad(0, codes, 0x01010101);
    EACH(level, 3) sum += __shfl_xor_sync(~0u, sum, 1 << level);
    if (step >= steps) return;
    const float scale = activation_scale(n_from_bits(largest));
    to[step].quads[quad] = codes;
    if (quad == 0) to[step].scale = scale, to[step].sum = scale * real_of(sum);
}

// `rows` lists them, and may count from the end; without it, they follow from `first`.
extern "C" __global__ void take_rows(const __grid_constant__ tc_packed w, const int64_t *rows, int64_t first, int64_t count, float *out) {
    const int64_t quads = ceil_div(w.columns, 4);
    for (int64_t at = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; at < count * quads; at += (int64_t)gridDim.x * blockDim.x) {
        const int64_t place = at / quads, term = at % quads * 4, chain = term / TC_CHAIN, row = rows ? rows[place] : first + place;
        const fields f = fields_of(w.format, w, row < 0 ? row + w.rows : row, chain);
        const Pack<float, 4> weights = weights_of(w.format, f, term / TC_STEP % STEPS, term / 4 % QUADS, terms_of(w, chain));
        EACH(i, 4) if (term + i < w.columns) out[place * w.columns + term + i] = weights.at[i];
    }
}
