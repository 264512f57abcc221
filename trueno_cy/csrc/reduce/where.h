// The `where` of a reduction: elements that the mask leaves out become one that changes nothing.
#pragma once
#include "common/kernels.h"

// Strides are in bytes, and the mask has a byte for each element. `to` is `x`, or apart from it.
typedef struct {
    char *to;
    const char *x, *mask;
    ptrdiff_t to_stride, x_stride, mask_stride, rows, count;
    int size;
    const char *fill;
} tc_masked_rows;

struct tc_where {
    // Returns whether an element that it kept has the bits of a NaN.
    int (*keep)(const tc_masked_rows *rows);
};
TC_ACCESSOR(where);
