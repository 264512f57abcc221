// From the sums of a row to the numbers that normalise it, on the CPU and the GPU alike.
// Like math/, it has no include guard.
#pragma once
#include <math.h>
#include "layer_norm.h"
#include "simd/simd.h"

// A sum of squares that overflows, or is small enough to have lost terms, is redone at another scale.
#define SCALE_DOWN BY_WIDTH(0x1p-88, 0x1p-600)
#define SCALE_UP BY_WIDTH(0x1p100, 0x1p700)
#define SMALL_SQUARES BY_WIDTH(0x1p-90, 0x1p-900)
#define SMALL_CENTRE BY_WIDTH(0x1p-15, 0x1p-300)
#define MOST_ATTEMPTS 6

enum { STEP_LANES = TC_NORM_STEP_BYTES / sizeof(real), SECTION = TC_NORM_SECTION_BYTES / sizeof(real) };

TC_INLINE tc_norm_plan first_plan(void) {
    tc_norm_plan plan = {1, 0, 0, 0, 0};
    return plan;
}

// The sections' moments so far, and what their additions have rounded away.
typedef struct { tc_norm_moments total, lost; } row_moments;

TC_INLINE void add_keeping_loss(double *total, double *lost, double term) {
    const double sum = *total + term, from_term = sum - *total;
    *lost += (*total - (sum - from_term)) + (term - from_term);
    *total = sum;
}

TC_INLINE void add_section(row_moments *row, tc_norm_moments section) {
    add_keeping_loss(&row->total.sum, &row->lost.sum, section.sum);
    add_keeping_loss(&row->total.squares, &row->lost.squares, section.squares);
}

TC_INLINE tc_norm_moments moments_of_row(row_moments row) {
    // Beside an infinite total, the loss is NaN.
    if (row.lost.squares == row.lost.squares) row.total.sum += row.lost.sum, row.total.squares += row.lost.squares;
    return row.total;
}

// Completes the plan and returns 1, or changes it for another attempt and returns 0.
TC_INLINE int settle_plan(tc_norm_plan *plan, tc_norm_moments row, const tc_norm_rule *rule) {
    const double share = 1.0 / (double)rule->width, offset = row.sum * share;
    const int overflows = row.squares > REAL_MAX;
    const int underflows = row.squares < SMALL_SQUARES && rule->eps < SMALL_SQUARES && fabs(plan->centre) < SMALL_CENTRE;
    if (RARELY(overflows || underflows) && plan->scale == 1) {
        plan->scale = overflows ? SCALE_DOWN : SCALE_UP;
        plan->centre = (real)(plan->centre * plan->scale), plan->attempt++;
        return 0;
    }
    if (RARELY(offset * row.sum > 0.5 * row.squares) && plan->attempt < MOST_ATTEMPTS) {
        plan->centre = (real)(plan->centre + offset), plan->attempt++;
        return 0;
    }
    plan->offset = offset;
    plan->inverse = 1 / sqrt((row.squares - offset * row.sum) * share + rule->eps * plan->scale * plan->scale);
    // A constant row is all zeros, however small eps has become.
    if (RARELY(plan->inverse > REAL_MAX) && rule->eps > 0) plan->inverse = REAL_MAX;
    // Scaling down would take the digits of the row's small elements.
    if (RARELY(plan->scale < 1) && !rule->centres) plan->inverse *= plan->scale, plan->scale = 1;
    return 1;
}
