// Lets g++ compile a .cu file: CUDA's keywords, built-in variables and intrinsics, on `fibers.h`.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "fibers.h"

#define __CUDACC__
#define __host__
#define __device__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// `nvcc.py` exports the functions that this word marks.
#define __global__ EMULATED_KERNEL
// Blocks run one at a time. Each finds its shared memory filled with NaN.
#define __shared__ static __attribute__((section("emulated_shared")))

constexpr int warpSize = 32;

// The hardware's estimates err by up to 2**-21.4 within half a turn of zero. These show nothing of that.
#define __sinf sinf
#define __cosf cosf

template <class T> T __ldg(const T *from) { return *from; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

inline void __syncthreads() { emulator::barrier(); }

inline int __syncthreads_or(int holds) {
    static int some;
    some = 0, __syncthreads();
    some |= holds, __syncthreads();
    holds = some, __syncthreads();
    return holds;
}

template <class T> T __shfl_sync(unsigned mask, T value, int from) { return emulator::shuffle(mask, value, from % 32); }
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, emulator::lane() ^ bits); }
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
    const unsigned lane = emulator::lane();
    return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}
inline void __syncwarp(unsigned mask = ~0u) { __shfl_sync(mask, 0, emulator::lane()); }

namespace emulator {

// Parameters lie in one buffer, each at its own alignment.
template <class T> size_t place_of(size_t &end) {
    const size_t at = (end + alignof(T) - 1) / alignof(T) * alignof(T);
    end = at + sizeof(T);
    return at;
}

template <class T> T parameter_at(const char *place) {
    T value;
    memcpy(&value, place, sizeof value);
    return value;
}

template <class... Parameters> int launch(void (*kernel)(Parameters...), const Launch &given) {
    size_t end = 0;
    (place_of<Parameters>(end), ...);
    if (end != given.size) return WRONG_PARAMETERS;
    struct Bound {
        // Braces evaluate their arguments from left to right.
        Bound(void (*kernel)(Parameters...), const Launch &given, int &status, Parameters... values) {
            auto call = [&] { kernel(values...); };
            status = run_grid(given, [](void *closure) { (*(decltype(call) *)closure)(); }, &call);
        }
    };
    int status;
    end = 0;
    Bound{kernel, given, status, parameter_at<Parameters>(given.parameters + place_of<Parameters>(end))...};
    return status;
}

}  // namespace emulator
