// The elementwise operations: the CPU's bodies, with a thread for a lane.
// The launcher appends a MAP for each row of the operation table that it wants.
#include "common/math.cuh"
#include "common/walk.cuh"

// The types of the arguments follow that of the result.
#define MAP(name, dtype, Out, ...)                                                                 \
    extern "C" __global__ void name##_##dtype(const __grid_constant__ MapWalk walk) {              \
        map<Out, __VA_ARGS__>(walk, BODY(name, dtype, Out));                                       \
    }
