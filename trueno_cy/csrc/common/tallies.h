// Arrays of tallies on the CPU, in which the pieces of long sums meet.
#pragma once
#include "simd/native.h"

TC_INLINE tally load_tally(const char *sums, const char *losses, ptrdiff_t at) {
    return (tally){n_load(sums + at), n_load(losses + at)};
}

TC_INLINE void store_tally(char *sums, char *losses, ptrdiff_t at, tally total) {
    n_store(sums + at, total.sum);
    n_store(losses + at, total.lost);
}

static void add_to_tallies(char *sums, char *losses, const char *terms, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES)
        store_tally(sums, losses, at, tally_plus(load_tally(sums, losses, at), n_load(terms + at)));
}
