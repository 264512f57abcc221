// Transposition of a stack of matrices through shared memory, so that reads and writes both coalesce.
#include "common/dtypes.cuh"

enum { SIDE = 32, THREADS = 256 };

// In the result, the elements of a row are adjacent. In the source, those of a column are close.
struct Job {
    const char *from;
    char *to;
    struct { int64_t length, from_stride, to_stride; } columns, rows, matrices;
};

template <class T> DEVICE void transpose_squares(const Job &job, T (*square)[SIDE + 1]) {
    const int64_t across = ceil_div(job.columns.length, SIDE), down = ceil_div(job.rows.length, SIDE);
    const int lane = threadIdx.x % SIDE;
    for (int64_t index = blockIdx.x; index < across * down * job.matrices.length; index += gridDim.x) {
        const int64_t column = index % across * SIDE, row = index / across % down * SIDE, matrix = index / across / down;
        const char *from = job.from + matrix * job.matrices.from_stride + (row + lane) * job.rows.from_stride;
        char *to = job.to + matrix * job.matrices.to_stride + (column + lane) * job.columns.to_stride;
        for (int j = threadIdx.x / SIDE; j < SIDE; j += THREADS / SIDE)
            if (row + lane < job.rows.length && column + j < job.columns.length)
                square[j][lane] = *(const T *)(from + (column + j) * job.columns.from_stride);
        __syncthreads();
        for (int i = threadIdx.x / SIDE; i < SIDE; i += THREADS / SIDE)
            if (row + i < job.rows.length && column + lane < job.columns.length)
                *(T *)(to + (row + i) * job.rows.to_stride) = square[lane][i];
        __syncthreads();
    }
}

#define TRANSPOSE(size, T)                     \
    __shared__ T square_##size[SIDE][SIDE + 1]; \
    extern "C" __global__ void transpose_##size(const __grid_constant__ Job job) { transpose_squares<T>(job, square_##size); }
TRANSPOSE(1, uint8_t) TRANSPOSE(2, uint16_t) TRANSPOSE(4, uint32_t) TRANSPOSE(8, uint64_t) TRANSPOSE(16, complex128_t)
