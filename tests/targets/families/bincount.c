// The digests of counting.
#include "../digest.h"
#include "bincount/bincount.h"

void digest_bincount(const struct tc_bincount *kernels, int dtype) {
    enum { BINS = 67 };
    fill(inputs[0], dtype, COUNT, COUNT / 2);
    fill(inputs[1], TC_float64, COUNT, COUNT);
    for (int weighted = 0; weighted < 2; weighted++) {
        const uint64_t largest = kernels->largest(inputs[0], weighted ? COUNT : COUNT / 2);
        absorb((const char *)&largest, TC_uint64, 1);
        memset(output, 0, 2 * BINS * 8);
        for (int part = 0; part < 2; part++)
            kernels->count(inputs[0], weighted ? inputs[1] + 8 * part : NULL, COUNT - 1, output + part * BINS * 8, BINS, 0);
        kernels->merge(output, output + BINS * 8, BINS, weighted);
        absorb(output, weighted ? TC_float64 : dtype, BINS);
    }
    report("bincount", "all", dtype);
}
