// The kernels that profiling needs: a hash of bytes, and two bare loops that show the machine's limits.
#pragma once
#include "common/kernels.h"

enum { TC_HASH_LANES = 32, TC_HASH_STEP = 8 * TC_HASH_LANES };

// It starts as zeros.
typedef struct { uint64_t first[TC_HASH_LANES], second[TC_HASH_LANES]; } tc_hash_state;

struct tc_hash {
    // Only the last call on a state may bring part of a step. If the bytes are floats, `float_bits`
    // is their width, and every NaN counts as all ones; else it is 0.
    void (*absorb)(tc_hash_state *state, const char *bytes, ptrdiff_t count, int float_bits);
    uint64_t (*finish)(const tc_hash_state *state, uint64_t salt);

    // Does nothing but float64 multiply-adds, and returns their flops.
    int64_t (*multiply_add)(int64_t rounds);
    // Reads whole steps of bytes, and may write them back.
    void (*sweep)(char *bytes, ptrdiff_t count, int writes);
};
TC_ACCESSOR(hash);
