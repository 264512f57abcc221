// Jacobi's method on a compact stack, with a thread for each matrix.
#include "eigen/eigen.h"
#include "common/one_dtype.cuh"

namespace tc {

#include "simd/native.h"
#include "eigen/jacobi.h"

struct Job {
    const real *matrices;
    real *values, *vectors;  // `vectors` may be NULL
    int64_t count, order, upper;
    int *not_finite;
};

// The planes of a round share no index, so taking them one by one gives the CPU's bits.
template <int ROOM> DEVICE void diagonalize_one(const Job &job, int64_t index, int n) {
    real a[TRIANGLE(ROOM)], v[ROOM * ROOM];
    const real *matrix = job.matrices + index * n * n;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            if (j <= i) a[place[i][j]] = matrix[job.upper ? j * n + i : i * n + j];
            v[i * n + j] = i == j;
        }
    }
    const real unit = level(a, n);
    if (unit != unit) *job.not_finite = 1;
    for (int sweep = 0, turned = 1; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = 0;
#pragma unroll ROOM < TC_JACOBI_ORDER ? ROOM : 1
        for (int round = 0; round < rounds_of(n); round++) {
#pragma unroll ROOM < TC_JACOBI_ORDER ? ROOM : 1
            for (int pair = 0; pair < n / 2; pair++) {
                const plane in = plane_of(n, round, pair);
                if (!needs_rotation(a, in)) continue;
                const rotation by = annihilate(a, in, 1);
                rotate_matrix(a, n, in, by);
                if (job.vectors) rotate_vectors(v, n, in, by);
                turned = 1;
            }
        }
    }
    for (int j = 0; j < n; j++) {
        const int rank = (int)rank_of(a, n, j);
        job.values[index * n + rank] = unsigned_zero(a[place[j][j]] * unit);
        if (job.vectors)
            for (int k = 0; k < n; k++) job.vectors[(index * n + k) * n + rank] = unsigned_zero(v[j * n + k]);
    }
}

template <int ROOM> DEVICE void diagonalize_all(const Job &job, int n) {
    const int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t index = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; index < job.count; index += threads)
        diagonalize_one<ROOM>(job, index, n);
}

}  // namespace tc

using namespace tc;

// With a constant order the matrix stays in registers; otherwise it is in local memory.
extern "C" __global__ void diagonalize_2(const __grid_constant__ Job job) { diagonalize_all<2>(job, 2); }
extern "C" __global__ void diagonalize_3(const __grid_constant__ Job job) { diagonalize_all<3>(job, 3); }
extern "C" __global__ void diagonalize_any(const __grid_constant__ Job job) {
    diagonalize_all<TC_JACOBI_ORDER>(job, (int)job.order);
}
