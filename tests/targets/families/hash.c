// The digests of the profiler's hash.
#include "../digest.h"
#include "hash/hash.h"

void digest_hash(const struct tc_hash *kernels, int dtype) {
    for (int bits = 0; bits <= 64; bits = bits ? 2 * bits : 16) {
        tc_hash_state state;
        memset(&state, 0, sizeof state);
        fill(inputs[0], bits == 64 ? TC_float64 : TC_float32, 300, 0);
        kernels->absorb(&state, inputs[0], 3 * TC_HASH_STEP + 72, bits);
        const uint64_t hash = kernels->finish(&state, (uint64_t)bits);
        absorb((const char *)&hash, TC_uint64, 1);
    }
    report("hash", "all", dtype);
}
