// Short sums of products, and cross products, with one output in each lane.
#pragma once
#include "common/kernels.h"

enum { TC_MOST_OPERANDS = 8 };

// `count` outputs along one axis. Distances are in bytes, and nothing needs alignment.
typedef struct {
    char *data[TC_MOST_OPERANDS + 1];  // the operands, and then the result
    ptrdiff_t steps[TC_MOST_OPERANDS + 1];
    ptrdiff_t count;
    const ptrdiff_t *offsets;  // terms x operands: where each factor lies, from the operand's place
    int terms, operands;
    int are_adjacent;  // each operand's terms
    ptrdiff_t following;  // outputs along the same axis, whose factors may be read too
} tc_products;

struct tc_einsum {
    void (*sum)(const tc_products *products);
    // The three offsets are those from one component to the next. NULL for complex numbers.
    void (*cross)(const tc_products *products);
};
TC_ACCESSOR(einsum);
