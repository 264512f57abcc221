// Cumulative sums and products. docs/reference/order_of_sums.rst defines the order of the sums.
#pragma once
#include "reduce/reduce.h"

enum { TC_SCAN_BLOCK = 16 * TC_RUN, TC_SCAN_COLUMNS = 512 };

// Goes from the first row to the last. If it `continues`, the row before `out` holds the results so far.
typedef void (*tc_chain)(const char *x, char *out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                         ptrdiff_t stride, int continues);

// Contiguous rows of `stride` elements, of which `count` are scanned. The carry of each column is
// the sum of the blocks before, as carry[column] + carry[count + column].
struct tc_scan {
    void (*start)(char *carry, ptrdiff_t count);
    void (*advance)(char *carry, const char *totals, ptrdiff_t count);
    // The totals of one block.
    void (*total)(const char *x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride, char *totals);
    // Goes on from `carry` and updates it; with NULL, starts afresh in each of several groups.
    void (*scan)(const char *x, char *out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                 ptrdiff_t stride, char *carry);
    tc_chain multiply;
};
TC_ACCESSOR(scan);
