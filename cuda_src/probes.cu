// Bare loops, whose speed is the GPU's limit. The launcher defines CHAINS.
#include "common/dtypes.cuh"

template <class Real> DEVICE void multiply_add(Real *sink, Real factor, int64_t rounds) {
    Real chains[CHAINS], total = 0;
    for (int i = 0; i < CHAINS; i++) chains[i] = (Real)(threadIdx.x + i);
    for (int round = 0; round < (int)rounds; round++) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++) chains[i] = fma(chains[i], factor, factor);
    }
    for (int i = 0; i < CHAINS; i++) total += chains[i];
    if (total < 0) *sink = total;  // never, but the compiler cannot know
}

extern "C" __global__ void multiply_add_float32(float *sink, double factor, int64_t rounds) {
    multiply_add(sink, (float)factor, rounds);
}

extern "C" __global__ void multiply_add_float64(double *sink, double factor, int64_t rounds) {
    multiply_add(sink, factor, rounds);
}

extern "C" __global__ void sweep(Pack<uint32_t, 4> *packs, int64_t count) {
    for (int64_t at = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; at < count; at += (int64_t)gridDim.x * blockDim.x) {
        Pack<uint32_t, 4> pack = packs[at];
        for (int i = 0; i < 4; i++) pack.at[i] = ~pack.at[i];
        packs[at] = pack;
    }
}
