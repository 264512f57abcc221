// Pooling. A window is reduced down each of its columns, from the top, and then across, from the left.
#pragma once
#include "common/kernels.h"

typedef struct { ptrdiff_t size, stride; } tc_pool_axis;  // of the windows, in elements

// Part of an image. What windows cover beyond it is padding, and each window covers some of it.
typedef struct {
    int averages;  // or else takes the maximum; only reals average
    tc_pool_axis down, across;
    const char *x;  // a row of less than 64 bytes may be read up to that length
    ptrdiff_t x_stride, rows, columns;
    ptrdiff_t top, left;  // how far the first window starts before x
    char *out;
    ptrdiff_t out_stride, out_rows, out_columns;
    char *buffer;     // a row for each of `out`
    ptrdiff_t pitch;  // bytes: what a row's windows cover, and 192 more
} tc_pool;

struct tc_pooling {
    void (*pool)(const tc_pool *part);
};
TC_ACCESSOR(pooling);
