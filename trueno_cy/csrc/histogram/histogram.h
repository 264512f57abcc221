// The slots of values among the edges of a histogram. Slot 0 is for NaN and what lies below the first edge,
// slot i + 1 for bin i, and the last for what lies above the last edge. The last bin includes that edge.
#pragma once
#include "common/kernels.h"

enum { TC_MOST_ASSIGNED = 1024 };  // values in one call

// A value's slot is the number of thresholds that it reaches. Even bins give it by a product. Otherwise
// a table over cells of equal width, in the value or in its bits, leaves a few steps of a binary search.
typedef struct {
    enum { TC_EVEN_BINS, TC_LINEAR_CELLS, TC_LOGARITHMIC_CELLS } method;
    int32_t bins, cells, steps, shift;
    double low, high, scale, margin;
    const void *thresholds;
    const int32_t *first_slots;
} tc_binning;

static inline size_t tc_binning_bytes(ptrdiff_t bins, ptrdiff_t cells) { return (size_t)(24 * (bins + 1) + 4 * (cells + 1)); }

struct tc_histogram {
    // The edges are in order. `room` is aligned, and must last as long as the binning.
    void (*prepare)(tc_binning *binning, char *room, const double *edges, ptrdiff_t bins, ptrdiff_t cells);
    // Unless the axis `is_first`, the slots hold those of the slower axes, and become flat positions.
    void (*assign)(int64_t *slots, int is_first, const char *values, ptrdiff_t count, const tc_binning *binning);
};
TC_ACCESSOR(histogram);
