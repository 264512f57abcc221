// Linear systems, inverses, determinants and Cholesky factors of small matrices, one in each lane.
#pragma once
#include "common/kernels.h"

enum { TC_SOLVE_ORDER = 16, TC_SOLVE_COLUMNS = 16 };  // the most of each that a lane takes
typedef enum { TC_SOLVE, TC_SOLVE_WIDE, TC_INVERT, TC_DET, TC_SLOGDET, TC_CHOLESKY, TC_METHODS } tc_method;
#define TC_SOLVE_SCRATCH(order, columns) (((order) * ((order) + (columns) + 2) + 1) * 128)

// Every array is packed and in C order, and needs no alignment.
typedef struct {
    const char *a;  // count x order x order
    const char *b;  // count x order x columns, for TC_SOLVE and TC_SOLVE_WIDE
    char *out;
    char *logs;  // for TC_SLOGDET, whose `out` takes the signs
    ptrdiff_t count;
    int order, columns, upper;
    double largest;  // that the caller's dtype holds
} tc_systems;

// A matrix is *doubtful* if it is singular or indefinite to working precision, or if a pivot or a result
// is out of range. Its result then has NaN in the first row, and the method returns 0.
//
// TC_SOLVE_WIDE takes one matrix, and a column in each lane; `columns` is a multiple of 8.
// `scratch` starts at a multiple of 64.
struct tc_solve {
    int (*methods[TC_METHODS])(const tc_systems *systems, void *scratch);
};
TC_ACCESSOR(solve);
