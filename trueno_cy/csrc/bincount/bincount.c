// Counting, in plain loops. The compiler vectorises all but the count itself.
#include "bincount.h"

typedef uint64_t index_t __attribute__((aligned(1), may_alias));
typedef double weight_t __attribute__((aligned(1), may_alias));

static uint64_t largest(const char *indices, ptrdiff_t count) {
    const index_t *x = (const index_t *)indices;
    uint64_t found = 0;
    for (ptrdiff_t i = 0; i < count; i++) found = x[i] > found ? x[i] : found;
    return found;
}

// Another thread may have changed an index since the largest was sought, so each is checked.
static void count_into(const char *indices, const char *weights, ptrdiff_t count, char *bins, uint64_t length, ptrdiff_t apart) {
    const index_t *x = (const index_t *)indices;
    ptrdiff_t i = 0;
    for (; !weights && i + TC_COPIES <= count; i += TC_COPIES) {
        for (int copy = 0; copy < TC_COPIES; copy++) {
            const uint64_t bin = x[i + copy];
            if (__builtin_expect(bin < length, 1)) ((int64_t *)bins + copy * apart)[bin]++;
        }
    }
    for (; !weights && i < count; i++) {
        const uint64_t bin = x[i];
        if (bin < length) ((int64_t *)bins)[bin]++;
    }
    _Pragma("GCC unroll 4") for (i = 0; weights && i < count; i++) {
        const uint64_t bin = x[i];
        if (__builtin_expect(bin < length, 1)) ((double *)bins)[bin] += ((const weight_t *)weights)[i];
    }
}

static void merge(char *restrict bins, const char *restrict later, ptrdiff_t count, int is_weighted) {
    for (ptrdiff_t i = 0; !is_weighted && i < count; i++) ((int64_t *)bins)[i] += ((const int64_t *)later)[i];
    for (ptrdiff_t i = 0; is_weighted && i < count; i++) ((double *)bins)[i] += ((const double *)later)[i];
}

const struct tc_bincount TC_FOR_DTYPE(tc_bincount) = {largest, count_into, merge};

// Dtypes: int64
// Vectorised: int64
