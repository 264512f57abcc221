// The digests of masked reductions, complex inner products and running extremes.
#include "../digest.h"
#include "reduce/complex_dot.h"
#include "reduce/where.h"
#include "scan/extremes.h"

void digest_where(const struct tc_where *kernels, int dtype) {
    fill(inputs[0], TC_int32, COUNT, 0);
    fill(inputs[1], TC_bool, COUNT, 0);
    for (int size = 1; size <= 8; size *= 2) {
        const tc_masked_rows rows = {output, inputs[0], inputs[1], 100 * size, 103 * size, 101, 7, 100, size, inputs[0]};
        absorb_int(kernels->keep(&rows));
        absorb(output, TC_int32, 175 * size);
    }
    report("where", "keep", dtype);
}

void digest_complex_dot(const struct tc_complex_dot *kernels, int dtype) {
    fill_signed(inputs[0], dtype, COUNT);
    fill(inputs[1], dtype, COUNT, COUNT);
    for (int conjugates = 0; conjugates < 2; conjugates++) {
        memset(scratch, 0, TC_PRODUCT_TALLY_BYTES);
        kernels->add_products(scratch, inputs[0], inputs[1], (COUNT - 1) * SIZES[dtype]);
        kernels->settle(scratch, conjugates, output);
        absorb(output, dtype, 2);
    }
    report("complex_dot", "all", dtype);
}

void digest_extremes(const struct tc_extremes *kernels, int dtype) {
    static const int dtypes[] = {TC_int32, TC_uint32, TC_int64, TC_float32, TC_float64};
    for (int i = 0; i < 20; i++) {
        const int of = dtypes[i / 4], width = i % 2 ? 37 : 1;
        fill(inputs[0], of, 60 * 37, 40 * 37);
        kernels->run[of][i / 2 % 2](inputs[0], output, 3 * 37 / width, 20, width, width, 0);
        absorb(output, of, 60 * 37);
    }
    report("extremes", "all", dtype);
}
