// The arithmetic of distances, for the CPU and CUDA alike. A lane holds one pair, or one point.
// distance/distance.h gives the order of the sums.
#pragma once
#include "distance.h"
#include "simd/native.h"

// A sum of squares below this may have lost terms to underflow.
#define SMALL_SUM ((real)BY_WIDTH(0x1p-100, 0x1p-960))
#define SMALL_ROOT ((real)BY_WIDTH(0x1p-50, 0x1p-480))
// Coordinates that are 0 or at least this large are equal, or more than SMALL_ROOT apart.
#define TINY_COORDINATE ((real)BY_WIDTH(0x1p-26, 0x1p-427))
#define MAGNIFICATION ((real)BY_WIDTH(0x1p100, 0x1p800))
#define SHRINKAGE ((real)BY_WIDTH(0x1p-80, 0x1p-600))

TC_INLINE nf add_difference(nf sum, nf x, nf y, int squares) {
    nf difference = x - y;
    return squares ? n_muladd(difference, difference, sum) : sum + n_abs(difference);
}

TC_INLINE nf distance_of(nf sum, int metric) {
    if (metric == TC_EUCLIDEAN) return n_sqrt(sum);
    // Half the squared distance of two unit vectors is 1 - cos, without the cancellation.
    return metric == TC_COSINE ? n_min(n_splat(2), sum * n_splat(0.5)) : sum;
}

// Pairs whose squares left the range are measured again, with their coordinates scaled.
TC_INLINE nm is_too_small(nf distance, int metric) {
    return n_lt(distance, n_splat(metric == TC_EUCLIDEAN ? SMALL_ROOT : SMALL_SUM));
}
TC_INLINE nm is_too_large(nf distance) { return n_eq(distance, n_infinity()); }
TC_INLINE nm is_tiny(nf x) { return n_lt(n_abs(x), n_splat(TINY_COORDINATE)) & n_ne(x, n_splat(0)); }

// Two points that close agree in every coordinate that is not tiny, so those may be clipped.
TC_INLINE nf magnified(nf x) { return n_min(n_splat(1), n_max(n_splat(-1), x)) * n_splat(MAGNIFICATION); }
TC_INLINE nf shrunk(nf x) { return x * n_splat(SHRINKAGE); }

TC_INLINE nf mend_small(nf distance, nf of_magnified, int metric) {
    nf back = n_splat(1 / MAGNIFICATION), once = of_magnified * back;
    return n_select(is_too_small(distance, metric), metric == TC_EUCLIDEAN ? once : once * back, distance);
}
TC_INLINE nf mend_large(nf distance, nf of_shrunk) {
    return n_select(is_too_large(distance), of_shrunk * n_splat(1 / SHRINKAGE), distance);
}

// A unit vector takes three passes over a point: its largest coordinate, its length, the division.
TC_INLINE nf larger_magnitude(nf largest, nf x) { return n_max(n_abs(x), largest); }
TC_INLINE nf leveller_of(nf largest) { return n_splat(1) / binade_of(largest); }
TC_INLINE tally add_square(tally squares, nf x, nf leveller) {
    nf level = x * leveller;
    return tally_plus(squares, level * level);
}
TC_INLINE nf inverse_length(tally squares) { return n_splat(1) / n_sqrt(tally_value(squares)); }
TC_INLINE nf unit_coordinate(nf x, nf leveller, nf inverse) { return x * leveller * inverse; }
