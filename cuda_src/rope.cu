// Rotary position embedding of a compact (rows, heads, head_dim) array.
// `steps` has each pair's angle for one position, in units of 2**-64 turns.
// The launcher defines WANT_<name> for the kernel that it wants.
#include "common/one_dtype.cuh"

namespace tc {

#include "math/rotation.h"

enum Pairing { INTERLEAVED, HALF };
enum { HEADS_PER_THREAD = 4 };  // which share each sine and cosine

struct Precise {
    static DEVICE rotation of(uint64_t phase) { return rotation_by(KI(quarters_of(phase)), K(radians_past_quarters(phase))); }
};

// The hardware's estimates are at their best within half a turn of zero, where this puts the angle.
struct Approximate {
    static DEVICE rotation of(uint64_t phase) {
        const float radians = (float)(int32_t)(phase >> 32) * (float)(PI_1 * 0x1p-31);
        return {K(__cosf(radians)), K(__sinf(radians))};
    }
};

struct Heads {
    const real *x;
    real *out;
    const uint64_t *steps;
    int64_t rows, heads, head_dim;
};

// A thread takes PAIRS elements from each half of a head, so both pairings read whole packs.
template <int PAIRS, Pairing PAIRING, class Trigonometry, class PositionOf>
DEVICE void rotate_packs(const Heads &job, PositionOf position_of) {
    typedef Pack<real, PAIRS> Part;
    constexpr bool ACROSS = PAIRING == HALF || PAIRS == 1;  // a pair has an element in each pack
    const int64_t half = job.head_dim / 2, per_head = half / PAIRS, groups = ceil_div(job.heads, HEADS_PER_THREAD);
    const int64_t threads = (int64_t)gridDim.x * blockDim.x, work = job.rows * groups * per_head;
    for (int64_t index = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; index < work; index += threads) {
        const int64_t column = index % per_head * PAIRS, group = index / per_head, row = group / groups;
        const int64_t first_head = group % groups * HEADS_PER_THREAD, heads = job.heads - first_head;
        const bool adjacent = PAIRING == INTERLEAVED && PAIRS == 1;
        const int64_t near = (row * job.heads + first_head) * job.head_dim + (adjacent ? 2 * column : column);
        const int64_t far = near + (adjacent ? 1 : half);

        Part packs[HEADS_PER_THREAD][2] = {};
#pragma unroll
        for (int head = 0; head < HEADS_PER_THREAD; head++) {
            if (head >= heads) continue;
            packs[head][0] = *(const Part *)(job.x + near + head * job.head_dim);
            packs[head][1] = *(const Part *)(job.x + far + head * job.head_dim);
        }
        const uint64_t position = position_of(row);
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            const int side = ACROSS ? 0 : 2 * i / PAIRS, at = ACROSS ? i : 2 * i % PAIRS;
            const rotation turn = Trigonometry::of(position * job.steps[ACROSS ? column + i : (side * half + column + at) / 2]);
#pragma unroll
            for (int head = 0; head < HEADS_PER_THREAD; head++) {
                real &a = packs[head][side].at[at], &b = packs[head][ACROSS ? 1 : side].at[ACROSS ? at : at + 1];
                rotate_pair(&a, &b, a, b, v_first(turn.cosine), v_first(turn.sine));
            }
        }
#pragma unroll
        for (int head = 0; head < HEADS_PER_THREAD; head++) {
            if (head >= heads) continue;
            *(Part *)(job.out + near + head * job.head_dim) = packs[head][0];
            *(Part *)(job.out + far + head * job.head_dim) = packs[head][1];
        }
    }
}

template <Pairing PAIRING, class Trigonometry, class PositionOf> DEVICE void rotate(const Heads &job, PositionOf position_of) {
    const bool in_packs = ((uintptr_t)job.x | (uintptr_t)job.out | job.head_dim / 2 * sizeof(real)) % 16 == 0;
    if (in_packs) rotate_packs<pack_length<real>(), PAIRING, Trigonometry>(job, position_of);
    else rotate_packs<1, PAIRING, Trigonometry>(job, position_of);
}

template <class PositionOf> DEVICE void rotate_precisely(const Heads &job, bool halves, PositionOf position_of) {
    if (halves) rotate<HALF, Precise>(job, position_of);
    else rotate<INTERLEAVED, Precise>(job, position_of);
}

}  // namespace tc

using namespace tc;

#define HEADS const real *x, real *out, const uint64_t *steps, int64_t rows, int64_t num_heads, int64_t head_dim
#define JOB Heads{x, out, steps, rows, num_heads, head_dim}

#ifdef WANT_rope
extern "C" __global__ void rope(HEADS, uint32_t position) {
    rotate<INTERLEAVED, Approximate>(JOB, [=](int64_t) { return position; });
}
#endif

#ifdef WANT_rope_indirect
extern "C" __global__ void rope_indirect(HEADS, const uint32_t *pos_ptr) {
    rotate<INTERLEAVED, Approximate>(JOB, [position = *pos_ptr](int64_t) { return position; });
}
#endif

#ifdef WANT_rope_neox
extern "C" __global__ void rope_neox(HEADS, uint32_t position) {
    rotate<HALF, Approximate>(JOB, [=](int64_t) { return position; });
}
#endif

#ifdef WANT_rope_neox_indirect
extern "C" __global__ void rope_neox_indirect(HEADS, const uint32_t *pos_ptr) {
    rotate<HALF, Approximate>(JOB, [position = *pos_ptr](int64_t) { return position; });
}
#endif

#ifdef WANT_batched_rope
extern "C" __global__ void batched_rope(HEADS, const uint32_t *positions_ptr) {
    rotate<INTERLEAVED, Approximate>(JOB, [=](int64_t row) { return positions_ptr[row]; });
}
#endif

#ifdef WANT_rope_precise
extern "C" __global__ void rope_precise(HEADS, uint32_t position, uint32_t halves) {
    rotate_precisely(JOB, halves, [=](int64_t) { return position; });
}
#endif

#ifdef WANT_rope_precise_indirect
extern "C" __global__ void rope_precise_indirect(HEADS, const uint32_t *pos_ptr, uint32_t per_row, uint32_t halves) {
    rotate_precisely(JOB, halves, [=](int64_t row) { return pos_ptr[per_row ? row : 0]; });
}
#endif
