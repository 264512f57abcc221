// Inner products of complex vectors, as real sums. docs/reference/order_of_sums.rst defines their order.
#pragma once
#include "common/kernels.h"

enum { TC_PRODUCT_BYTES = 128, TC_PRODUCT_TALLY_BYTES = 4 * TC_PRODUCT_BYTES };

// A tally starts as zeros. Nothing needs alignment.
struct tc_complex_dot {
    // Only the last call for a tally may end in part of a run.
    void (*add_products)(char *tally, const char *x, const char *y, ptrdiff_t bytes);
    // Writes the real and the imaginary part. If it `conjugates`, that is x.
    void (*settle)(char *tally, int conjugates, char *out);
};
TC_ACCESSOR(complex_dot);
