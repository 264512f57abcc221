// Distances between two sets of points, from the differences of their coordinates.
//
// A pair's terms form chains of TC_CHAIN coordinates. The chains of a span of TC_SPAN coordinates
// are added in order, and the caller joins the spans in a tally. Swapping the sets changes no bit.
#pragma once
#include "common/kernels.h"

enum { TC_CHAIN = 32, TC_SPAN = 512 };
enum { TC_EUCLIDEAN, TC_SQEUCLIDEAN, TC_COSINE, TC_CITYBLOCK };

// Points side by side: row k holds coordinate k of each. Rows have room for whole registers.
// All strides are in bytes, and nothing needs alignment.
typedef struct {
    char *data;
    ptrdiff_t stride, depth, points;
} tc_points;

// out[i][j] is for point i of `a` and point j of `b`, which has at least `lanes` points.
typedef struct {
    const char *a;  // coordinate k of point i is at a + i * a_stride + k * a_step
    ptrdiff_t a_stride, a_step, rows;
    tc_points b;  // of depth 1 to TC_SPAN
    char *out;
    ptrdiff_t out_stride;
} tc_pairs;

// What may have happened to some sum of squares. These are also the ways to scale points.
enum { TC_UNDERFLOW = 1, TC_OVERFLOW = 2 };

// The passes that make unit vectors, which TC_COSINE needs. Each takes all spans in order.
enum { TC_FIND_LARGEST, TC_FIND_LENGTH, TC_DIVIDE_BY_LENGTH };

// Every `bytes` covers whole registers.
struct tc_distance {
    // Both return the hazards that they saw. With several spans, `measure` gives their sums (as
    // TC_SQEUCLIDEAN or TC_CITYBLOCK), `add_span` tallies those from 0 and `settle` ends the work.
    int (*measure)(const tc_pairs *pairs, int metric);
    int (*settle)(char *sums, const char *losses, ptrdiff_t bytes, int metric);
    void (*add_span)(char *sums, char *losses, const char *terms, ptrdiff_t bytes);

    // After a hazard: rescale both sets, measure again, and let `mend` take what is better.
    // An underflow is harmless unless one of the sets has a tiny coordinate.
    int (*has_tiny)(const tc_points *points);
    void (*rescale)(const tc_points *points, int hazard);
    void (*mend)(char *distances, const char *rescaled, ptrdiff_t bytes, int metric, int hazard);

    // `state` is three rows of the points' stride, and starts at 0.
    void (*normalize)(const tc_points *points, char *state, int pass);
    int lanes;
};
TC_ACCESSOR(distance);
