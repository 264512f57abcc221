// Eigenvalues and eigenvectors of symmetric matrices.
#pragma once
#include "common/kernels.h"

enum { TC_JACOBI_ORDER = 16, TC_QL_ORDER = 128 };  // the largest of each method
enum { TC_JACOBI_SCRATCH = 32768 };
#define TC_QL_SCRATCH(order) ((2 * (order) + 4) * ((order) + 40) * 8)

// Every array is packed and in C order. `matrices` needs no alignment.
typedef struct {
    const char *matrices;  // count x order x order, of which one triangle is read
    char *values;          // count x order, ascending
    char *vectors;         // count x order x order, in columns; or NULL
    ptrdiff_t count;
    int order, upper;
} tc_stack;

// `scratch` has the method's bytes, at a multiple of 64. Both return 0 if an entry is NaN or inf.
struct tc_eigen {
    int (*jacobi)(const tc_stack *stack, void *scratch);  // a matrix in each lane
    // A matrix at a time, and only in float64. It also returns 0 if it fails to converge.
    int (*ql)(const tc_stack *stack, void *scratch);
};
TC_ACCESSOR(eigen);
