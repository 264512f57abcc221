// The digests of the casts from reals to integers.
#include "../digest.h"
#include "copy/truncate.h"

void digest_truncate(const struct tc_truncate *kernels, int dtype) {
    fill(inputs[0], dtype, COUNT, COUNT / 2);
    for (int to = 0; to < TC_DTYPES; to++)
        if (kernels->to[to]) kernels->to[to](output, inputs[0], COUNT), absorb(output, to, COUNT);
    report("truncate", "all", dtype);
}
