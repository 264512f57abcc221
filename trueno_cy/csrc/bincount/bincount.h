// Counting. The indices are int64 and the weights float64, and neither need be aligned.
#pragma once
#include "common/kernels.h"

enum { TC_COPIES = 4 };

struct tc_bincount {
    // As unsigned numbers, so that a negative one exceeds all others.
    uint64_t (*largest)(const char *indices, ptrdiff_t count);
    // The bins are int64 if `weights` is NULL, and else float64. Counts go by turns into TC_COPIES copies
    // of the bins, `apart` bins from each other, so that equal indices need not wait for one another.
    void (*count)(const char *indices, const char *weights, ptrdiff_t count, char *bins, uint64_t length, ptrdiff_t apart);
    void (*merge)(char *bins, const char *later, ptrdiff_t count, int is_weighted);
};
TC_ACCESSOR(bincount);
