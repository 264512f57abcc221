// Keys joined with their indices, so that a plain sort of integers becomes a stable indirect one.
#pragma once
#include "keys.h"

static int tag(char *tags, const char *keys, ptrdiff_t first, ptrdiff_t count, int64_t least, int dropped, int index_bits) {
    word lost = 0;
    for (ptrdiff_t i = first; i < first + count; i++) {
        const word height = (word)((const key *)keys)[i] - (word)least;
        lost |= height;
        ((key *)tags)[i] = (key)((height >> dropped << index_bits | (word)i) ^ SIGN_BIT);
    }
    return (lost & (((word)1 << dropped) - 1)) != 0;
}

static ptrdiff_t first_tie(const char *tags, ptrdiff_t count, int index_bits) {
    const key *x = (const key *)tags;
    ptrdiff_t i = 0;
    while (i + NATIVE_LANES < count && !n_any(n_eq_int((load_keys(x + i) ^ load_keys(x + i + 1)) >> index_bits, n_splat_int(0))))
        i += NATIVE_LANES;
    for (; i + 1 < count; i++) {
        if ((word)(x[i] ^ x[i + 1]) >> index_bits == 0) return i;
    }
    return count;
}

static void untag(int64_t *indices, const char *tags, ptrdiff_t count, int index_bits) {
    const word mask = ((word)1 << index_bits) - 1;
    for (ptrdiff_t i = 0; i < count; i++) indices[i] = (int64_t)((word)((const key *)tags)[i] & mask);
}
