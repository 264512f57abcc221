// Counting sorts, for a line whose keys lie within TC_WIDEST_COUNTED of the least.
#pragma once
#include "keys.h"

TC_INLINE void count_keys(uint32_t *counts, const key *x, ptrdiff_t count, const int64_t ends[2]) {
    const word least = (word)ends[0];
    memset(counts, 0, (size_t)(ends[1] - ends[0] + 1) * sizeof *counts);
    // The remainder is for a line that is sorted in place while another thread writes to it.
    for (ptrdiff_t i = 0; i < count; i++) counts[((word)x[i] - least) % TC_WIDEST_COUNTED]++;
}

static void counting_sort(char *keys, ptrdiff_t count, const int64_t ends[2]) {
    uint32_t counts[TC_WIDEST_COUNTED];
    key *const x = (key *)keys;
    count_keys(counts, x, count, ends);
    for (ptrdiff_t step = 0, first = 0; step <= ends[1] - ends[0]; first += counts[step++]) {
        const key value = (key)(ends[0] + step);
        const ptrdiff_t end = first + counts[step];
        // Each run overwrites the excess of the one before, so short ones take no unpredictable branch.
        for (ptrdiff_t i = first; end + NATIVE_LANES <= count;) {
            store_keys(x + i, n_splat_int((word)value));
            if ((i += NATIVE_LANES) >= end) break;
        }
        for (ptrdiff_t i = first; end + NATIVE_LANES > count && i < end; i++) x[i] = value;
    }
}

static void counting_argsort(int64_t *indices, const char *keys, ptrdiff_t count, const int64_t ends[2]) {
    uint32_t places[TC_WIDEST_COUNTED], first = 0;
    const key *const x = (const key *)keys;
    const word least = (word)ends[0];
    count_keys(places, x, count, ends);
    for (ptrdiff_t step = 0; step <= ends[1] - ends[0]; step++) {
        const uint32_t run = places[step];
        places[step] = first, first += run;
    }
    for (ptrdiff_t i = 0; i < count; i++) indices[places[(word)x[i] - least]++] = i;
}
