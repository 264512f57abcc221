// Correlation of matrices and of vectors. A convolution is a correlation with the kernel flipped.
//
// An output is a chain of multiply-adds that starts at 0 and takes the weights row by row. The
// caller cuts a kernel of more than 128 weights into pieces, and joins their chains in a tally.
#pragma once
#include "common/kernels.h"

// out[i][j] = the sum of weights[p][q] * image[i + p][j + q]. Strides are in bytes, the elements
// of a row are adjacent, and nothing needs alignment.
typedef struct {
    const char *image;    // rows + height - 1 rows of columns + width - 1 elements
    const char *weights;  // height rows of width elements, packed
    char *out;
    ptrdiff_t image_stride, out_stride;
    ptrdiff_t rows, columns;  // of out; at least `step` columns
    ptrdiff_t height, width;
} tc_window;

enum { TC_VECTOR_TILE = 512 };  // bytes of a vector's outputs that are computed together

struct tc_convolve {
    void (*correlate)(const tc_window *window);
    // out[i] = the sum of weights[j] * x[i + j], in another order. `bytes` covers whole tiles.
    void (*correlate_vectors)(const char *x, const char *weights, ptrdiff_t taps, char *out, ptrdiff_t bytes);
    // A tally is a sum and a loss, which both start at 0. `bytes` covers whole steps.
    void (*add_piece)(char *sums, char *losses, const char *terms, ptrdiff_t bytes);
    void (*settle)(char *sums, const char *losses, ptrdiff_t bytes);
    int step;  // the columns of a register tile: a power of two, and at most 256 bytes
};
TC_ACCESSOR(convolve);
