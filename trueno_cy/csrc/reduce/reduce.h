// What the reduction kernels offer to Cython. docs/reference/order_of_sums.rst defines the order of sums.
//
// A *reduction kernel* computes one public function for a strip of outputs, by asking for *stages* over the
// data. A stage folds elements into a state of up to three fields per output, may read up to four
// parameters per output, and may write an array of the input's shape.
#pragma once
#include "common/kernels.h"

enum {
    TC_RUN = 32,          // terms that a lane adds one after another
    TC_STEP_BYTES = 256,  // lanes are added until one step down them covers this much
    TC_ROW_LEVELS = 5,    // of the tree over the runs of a row that is folded whole
    TC_LONGEST_ROW = TC_RUN * TC_STEP_BYTES << TC_ROW_LEVELS,  // bytes
    TC_FIELDS = 3,
    TC_PARAMETERS = 4,
};

typedef enum {
    TC_STAGE_sum, TC_STAGE_product, TC_STAGE_dot, TC_STAGE_min, TC_STAGE_max, TC_STAGE_minmax,
    TC_STAGE_argmin, TC_STAGE_argmax, TC_STAGE_any, TC_STAGE_all, TC_STAGE_nansum, TC_STAGE_nanmin,
    TC_STAGE_nanmax, TC_STAGE_nanargmin, TC_STAGE_nanargmax, TC_STAGE_moments, TC_STAGE_nanmoments,
    TC_STAGE_magnitudes, TC_STAGE_squares, TC_STAGE_peak, TC_STAGE_largest, TC_STAGE_exponentials,
    TC_STAGE_exact_exponentials, TC_STAGE_stored_exponentials, TC_STAGE_rescale, TC_STAGE_affine,
    TC_STAGE_scaled_sum, TC_STAGE_scaled_nansum, TC_STAGE_scaled_dot,
    TC_STAGES, TC_DONE = TC_STAGES
} tc_stage_name;

// What a stage does with the second array of a call.
enum { TC_READS_SECOND = 1, TC_WRITES_SECOND = 2 };

// Rows of elements. Each row may be read, but is never written, to the end of its last vector.
typedef struct {
    const char *x;
    char *second;
    ptrdiff_t x_stride, second_stride, rows, count;
    char *state;             // field f of lane i is element i of the array at state + f * spacing
    const char *parameters;  // laid out alike
    ptrdiff_t spacing;
    ptrdiff_t first_index, index_step;  // along the reduced axis, for each row of `down`
    int fresh;                          // `down` starts from the identity, not from `state`
    // If set, `along` finds here what follows the whole steps of its one row, and stays within that row.
    const char *x_tail;
    char *second_tail;
} tc_stage_operands;

typedef struct {
    // Folds each column into its own lane of the state.
    void (*down)(const tc_stage_operands *operands);
    // Or NULL. Like `down`, for the tree of a power of two runs of adjacent steps, up to TC_LONGEST_ROW.
    void (*subtree)(const tc_stage_operands *operands);
    // Folds each whole row, of at most TC_LONGEST_ROW, into its own lane of the state.
    void (*along)(const tc_stage_operands *operands);
    // Joins `later` into `state`; its indices are `offset` further on than they say.
    void (*merge)(char *state, const char *later, ptrdiff_t spacing, ptrdiff_t count, ptrdiff_t offset);
    int fields, parameters, second;
} tc_stage;

typedef struct {
    int stage;                // calls of the kernel so far
    ptrdiff_t count, length;  // outputs, and elements for each
    double ddof;
    char *state, *parameters;
    ptrdiff_t spacing;
    ptrdiff_t prefix;  // the next stage needs only so many elements for each output
    int degenerate;    // some output had no elements, or no degrees of freedom
} tc_strip;

// Returns the next stage, or TC_DONE with the results in the state: values first, then indices.
typedef tc_stage_name (*tc_reduction_kernel)(tc_strip *strip);

typedef struct { const char *name; tc_reduction_kernel run; } tc_named_kernel;

struct tc_reduce {
    const tc_named_kernel *reduction_kernels;  // ends with a NULL name
    int vector_bytes;
    tc_stage stages[TC_STAGES];
};
TC_ACCESSOR(reduce);
