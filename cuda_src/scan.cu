// Cumulative sums in the CPU's order: runs of 32 terms, blocks of 16 runs, and a chain of carries.
#include "scan/scan.h"
#include "common/tiles.cuh"

namespace tc {

#include "scan/carry.h"

enum { RUNS_PER_BLOCK = TC_SCAN_BLOCK / TC_RUN };

struct Scan {
    Tiling tiling;  // with one lane; `runs` covers whole blocks, or the whole length
    Array x;
    char *out;
    int64_t chunks, blocks;  // along the length
    // [item][block][column]. `hi` first holds each block's total, and then the carry into it.
    number *hi, *lo;
};

__shared__ number run_totals[STAGED / TC_RUN];

template <bool WRITES> DEVICE void scan_chunk(const Scan &job) {
    const Tiling &tiling = job.tiling;
    const Seat seat(tiling, blockIdx.x / (unsigned)job.chunks);
    const int64_t first_term = (int64_t)(blockIdx.x % (unsigned)job.chunks) * tile.chunk_terms;
    const int terms = (int)lesser<int64_t>(tile.chunk_terms, tiling.length - first_term), columns = tiling.columns;
    stage(job.x, first_term, terms, 0);

    const int steps = seat.has_output ? lesser<int>(TC_RUN, terms - seat.run * TC_RUN) : 0;
    const int at = seat.index_of(seat.run * TC_RUN);
    number sum = NOTHING;
    for (int step = 0; step < steps; step++) {
        sum += (number)staged(at + step * columns);
        if (WRITES) staged(at + step * columns) = sum;
    }
    run_totals[threadIdx.x] = sum;
    __syncthreads();

    if (steps > 0) {
        const int earlier = seat.run % RUNS_PER_BLOCK;
        number before = NOTHING;
        for (int back = earlier; back; back--) before += run_totals[threadIdx.x - back * columns];
        const int64_t block = (first_term + seat.run * TC_RUN) / TC_SCAN_BLOCK;
        const int64_t carry = ((tile.first_item + seat.item) * job.blocks + block) * tiling.width + tile.first_column + seat.column;
        if (WRITES) {
            const number hi = block ? job.hi[carry] : NOTHING, lo = block ? job.lo[carry] : NOTHING;
            for (int step = 0; step < steps; step++)
                staged(at + step * columns) = hi + (lo + (before + (number)staged(at + step * columns)));
        } else if (earlier == RUNS_PER_BLOCK - 1) {
            job.hi[carry] = before + sum;
        }
    }
    if (WRITES) unstage(job.out, first_term, terms);
}

}  // namespace tc

using namespace tc;

extern "C" __global__ void total_blocks(const __grid_constant__ Scan job) { scan_chunk<false>(job); }
extern "C" __global__ void scan_blocks(const __grid_constant__ Scan job) { scan_chunk<true>(job); }

// The one serial step, with a thread for each column. The last block's total is not needed.
extern "C" __global__ void chain_columns(const __grid_constant__ Scan job) {
    constexpr int AHEAD = 16;  // totals that are loaded at once
    const int64_t width = job.tiling.width, column = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= job.tiling.items * width) return;
    const int64_t origin = column / width * job.blocks * width + column % width;
    number hi = NOTHING, lo = NOTHING;
    for (int64_t first = 0; first < job.blocks; first += AHEAD) {
        number totals[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) totals[i] = first + i + 1 < job.blocks ? job.hi[origin + (first + i) * width] : NOTHING;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            if (first + i < job.blocks) job.hi[origin + (first + i) * width] = hi, job.lo[origin + (first + i) * width] = lo;
            carry_on(&hi, &lo, totals[i]);
        }
    }
}

// The same with a block for each column. Its threads move the totals through shared memory, so the
// chain never waits for the device's memory. Sums of integers have no order, and so need no chain.
enum { CHAIN_THREADS = 256, LINKS = 4, ROUND = CHAIN_THREADS * LINKS };
__shared__ number chain_hi[ROUND], chain_lo[ROUND];

extern "C" __global__ void __launch_bounds__(CHAIN_THREADS) chain_long_columns(const __grid_constant__ Scan job) {
    const int64_t width = job.tiling.width, origin = blockIdx.x / width * job.blocks * width + blockIdx.x % width;
    const int own = threadIdx.x * LINKS;
    number hi = NOTHING, lo = NOTHING, totals[LINKS];
    auto fetch = [&](int64_t first) {
#pragma unroll
        for (int i = 0; i < LINKS; i++) totals[i] = first + own + i + 1 < job.blocks ? job.hi[origin + (first + own + i) * width] : NOTHING;
    };
    fetch(0);
    for (int64_t first = 0; first < job.blocks; first += ROUND) {
#if TC_REAL
#pragma unroll
        for (int i = 0; i < LINKS; i++) chain_hi[own + i] = totals[i];
        fetch(first + ROUND);
        __syncthreads();
        const int links = threadIdx.x == 0 ? (int)lesser<int64_t>(ROUND, job.blocks - first) : 0;
#pragma unroll 8
        for (int i = 0; i < links; i++) {
            const number total = chain_hi[i];
            chain_hi[i] = hi, chain_lo[i] = lo;
            carry_on(&hi, &lo, total);
        }
#else
        number sum = 0;
#pragma unroll
        for (int i = 0; i < LINKS; i++) chain_hi[own + i] = sum, sum += totals[i];
        fetch(first + ROUND);
        number through = sum;  // this thread's totals, and those of all before it
        for (int apart = 1; apart <= CHAIN_THREADS; apart *= 2) {
            __syncthreads();
            chain_lo[threadIdx.x] = through;
            __syncthreads();
            if (threadIdx.x >= apart) through += chain_lo[threadIdx.x - apart];
        }
#pragma unroll
        for (int i = 0; i < LINKS; i++) chain_hi[own + i] += hi + through - sum;
        hi += chain_lo[CHAIN_THREADS - 1];
#endif
        __syncthreads();
#pragma unroll
        for (int i = 0; i < LINKS; i++) {
            const int64_t at = origin + (first + own + i) * width;
            if (first + own + i < job.blocks) job.hi[at] = chain_hi[own + i], job.lo[at] = TC_REAL ? chain_lo[own + i] : NOTHING;
        }
    }
}
