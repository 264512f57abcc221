// The digests of binning.
#include "../digest.h"
#include "histogram/histogram.h"

void digest_histogram(const struct tc_histogram *kernels, int dtype) {
    enum { BINS = 50, VALUES = 1001 };
    double edges[BINS + 1];
    tc_binning binning;
    fill(inputs[0], dtype, COUNT, COUNT / 2);
    for (int spacing = 0; spacing < 3; spacing++) {
        for (int i = 0; i <= BINS; i++)
            edges[i] = spacing == 0 ? i / 8.0 - 2 : spacing == 1 ? i * i / 256.0 - 2 : i ? 2 * edges[i - 1] : 0x1p-30;
        kernels->prepare(&binning, scratch, edges, BINS, 64);
        absorb_int((int)binning.method);
        for (int axis = 0; axis < 4; axis++)
            kernels->assign((int64_t *)output, axis == 0, inputs[0] + axis * VALUES * SIZES[dtype], VALUES, &binning);
        absorb(output, TC_int64, VALUES);
    }
    report("histogram", "all", dtype);
}
