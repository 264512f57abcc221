// `rms_norm` and `layer_norm`. docs/reference/order_of_sums.rst defines the order of sums.
#pragma once
#include "common/kernels.h"

// A row is summed in sections, each spread over the lanes of a step.
enum { TC_NORM_STEP_BYTES = 128, TC_NORM_SECTION_BYTES = 4096 };

// What the rows of a call share.
typedef struct {
    ptrdiff_t width;
    const char *weight, *bias;  // or NULL
    double eps;
    int centres;  // as `layer_norm` does
    int fetches;  // the rows come from beyond the caches
} tc_norm_rule;

// An element's deviation is x * scale - centre, and its result (deviation - offset) * inverse.
// The first attempt, number 0, has a scale of 1 and a centre of 0.
typedef struct {
    double scale, centre, offset, inverse;
    int attempt;
} tc_norm_plan;

// The sums of a section's deviations and of their squares.
typedef struct {
    double sum, squares;
} tc_norm_moments;

struct tc_layer_norm {
    // Fills compact rows. `out` is either `x` or apart from it.
    void (*rows)(const tc_norm_rule *rule, char *out, const char *x, ptrdiff_t x_stride, ptrdiff_t rows);
    // The same in three steps, for a row that is shared among threads. A part starts at a section.
    void (*measure)(const tc_norm_rule *rule, const tc_norm_plan *plan, tc_norm_moments *sections, const char *x,
                    ptrdiff_t count);
    // Returns 0 if the row must be measured again.
    int (*settle)(const tc_norm_rule *rule, tc_norm_plan *plan, const tc_norm_moments *sections);
    // `out` and `x` point at the element `first`.
    void (*write)(const tc_norm_rule *rule, const tc_norm_plan *plan, char *out, const char *x, ptrdiff_t first,
                  ptrdiff_t count);
};
TC_ACCESSOR(layer_norm);
