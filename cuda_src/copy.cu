// Copies between any two layouts and dtypes. The launcher appends a COPY for each kernel it wants.
#include "common/walk.cuh"

#define COPY(from, to)                                                                             \
    extern "C" __global__ void copy_##from##_to_##to(const __grid_constant__ MapWalk walk) {       \
        map<to##_t, from##_t>(walk, [](from##_t x) { return x; });                                 \
    }
