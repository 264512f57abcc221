// What the reduction kernels offer to Cython. docs/reproducibility.rst defines the order of sums.
//
// A *program* computes one public function for a tile of outputs, by asking for *passes* over the
// data. A pass folds elements into a state of up to three fields per output, may read up to four
// parameters per output, and may write an array of the input's shape.
#pragma once
#include <stddef.h>

enum {
    TC_RUN = 32,          // terms that a lane adds one after another
    TC_STEP_BYTES = 256,  // lanes are added until one step down them covers this much
    TC_ROW_LEVELS = 5,    // of the tree over the runs of a row that is folded whole
    TC_LONGEST_ROW = TC_RUN * TC_STEP_BYTES << TC_ROW_LEVELS,  // bytes
    TC_FIELDS = 3,
    TC_PARAMETERS = 4,
};

typedef enum {
    TC_PASS_sum, TC_PASS_product, TC_PASS_dot, TC_PASS_min, TC_PASS_max, TC_PASS_minmax,
    TC_PASS_argmin, TC_PASS_argmax, TC_PASS_any, TC_PASS_all, TC_PASS_nansum, TC_PASS_nanmin,
    TC_PASS_nanmax, TC_PASS_nanargmin, TC_PASS_nanargmax, TC_PASS_moments, TC_PASS_nanmoments,
    TC_PASS_magnitudes, TC_PASS_squares, TC_PASS_peak, TC_PASS_largest, TC_PASS_exponentials,
    TC_PASS_exact_exponentials, TC_PASS_stored_exponentials, TC_PASS_rescale, TC_PASS_affine,
    TC_PASS_scaled_sum, TC_PASS_scaled_nansum, TC_PASS_scaled_dot,
    TC_PASSES, TC_DONE = TC_PASSES
} tc_pass_name;

// What a pass does with the second array of a call.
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
} tc_panel;

typedef struct {
    // Folds each column into its own lane of the state.
    void (*down)(const tc_panel *panel);
    // Folds each whole row, of at most TC_LONGEST_ROW, into its own lane of the state.
    void (*along)(const tc_panel *panel);
    // Joins `later` into `state`; its indices are `offset` further on than they say.
    void (*merge)(char *state, const char *later, ptrdiff_t spacing, ptrdiff_t count, ptrdiff_t offset);
    int fields, parameters, second;
} tc_pass;

typedef struct {
    int stage;                // calls of the program so far
    ptrdiff_t count, length;  // outputs, and elements for each
    double ddof;
    char *state, *parameters;
    ptrdiff_t spacing;
    ptrdiff_t prefix;  // the next pass needs only so many elements for each output
    int degenerate;    // some output had no elements, or no degrees of freedom
} tc_tile;

// Returns the next pass, or TC_DONE with the results in the state: values first, then indices.
typedef tc_pass_name (*tc_program)(tc_tile *tile);

typedef struct { const char *name; tc_program run; } tc_named_program;

typedef struct {
    const tc_named_program *programs;  // ends with a NULL name
    int vector_bytes;
    tc_pass passes[TC_PASSES];
} tc_reducers;

enum { TC_SCAN_BLOCK = 16 * TC_RUN, TC_SCAN_COLUMNS = 512 };

// Contiguous rows of `stride` elements, of which `count` are scanned. The carry of each column is
// the sum of the blocks before, as carry[column] + carry[count + column].
typedef struct {
    void (*start)(char *carry, ptrdiff_t count);
    void (*advance)(char *carry, const char *totals, ptrdiff_t count);
    // The totals of one block.
    void (*total)(const char *x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride, char *totals);
    // Goes on from `carry` and updates it; with NULL, starts afresh in each of several groups.
    void (*scan)(const char *x, char *out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                 ptrdiff_t stride, char *carry);
} tc_scanner;
