// From indices and flat positions to offsets in bytes, in plain loops that the compiler vectorises.
#pragma once
#include "indexing.h"
#include "simd/lanes.h"

typedef uint64_t index_t __attribute__((aligned(1), may_alias));

static int are_within(const char *indices, ptrdiff_t count, ptrdiff_t length) {
    const index_t *x = (const index_t *)indices;
    uint64_t signs = 0;
    for (ptrdiff_t i = 0; i < count; i++) signs |= (x[i] + (uint64_t)length) | ((uint64_t)length - 1 - x[i]);
    return !(signs >> 63);
}

TC_INLINE int locate_within(ptrdiff_t *restrict offsets, int adds, const index_t *x, ptrdiff_t count, uint64_t length, uint64_t stride) {
    uint64_t signs = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint64_t given = x[i], index = given + (length & -(given >> 63));
        signs |= index | (length - 1 - index);
        offsets[i] = (ptrdiff_t)((adds ? (uint64_t)offsets[i] : 0) + index * stride);
    }
    return !(signs >> 63);
}

// Only TC_RAISE may go with `adds`.
static int locate(ptrdiff_t *offsets, int adds, const char *indices, ptrdiff_t count, ptrdiff_t length, ptrdiff_t stride, int mode) {
    const index_t *x = (const index_t *)indices;
    if (adds) return locate_within(offsets, 1, x, count, (uint64_t)length, (uint64_t)stride);
    if (mode == TC_CLIP) {
        for (ptrdiff_t i = 0; i < count; i++) {
            const int64_t index = (int64_t)x[i], capped = index < length ? index : length - 1;
            offsets[i] = (capped < 0 ? 0 : capped) * stride;
        }
        return 1;
    }
    if (locate_within(offsets, 0, x, count, (uint64_t)length, (uint64_t)stride)) return 1;
    for (ptrdiff_t i = 0; mode == TC_WRAP && i < count; i++) {
        int64_t index = (int64_t)x[i];
        index -= index >= length ? length : 0;
        if (RARELY(index >= length || index < -length)) index %= length;
        offsets[i] = (index + (index < 0 ? length : 0)) * stride;
    }
    return mode == TC_WRAP;
}

// No SIMD target divides integers, and few convert those of 64 bits. Adding a half keeps the quotient
// further from a whole number than the roundings can move it.
TC_INLINE ptrdiff_t quotient(ptrdiff_t position, double inverse) {
    const union { uint64_t bits; double value; } raised = {(uint64_t)position | 0x4330000000000000u};
    const union { double value; uint64_t bits; } rounded = {((raised.value - (0x1p52 - 0.5)) * inverse - 0.5) + 0x1.8p52};
    return (ptrdiff_t)(rounded.bits - 0x4338000000000000u);
}

static void unravel(ptrdiff_t *offsets, ptrdiff_t count, int ndim, const ptrdiff_t *shape, const ptrdiff_t *strides) {
    ptrdiff_t rows[TC_MOST_PICKS];
    const ptrdiff_t fastest = strides[0];
    for (ptrdiff_t i = 0; i < count; i++) rows[i] = offsets[i], offsets[i] *= fastest;
    for (int axis = 1; axis < ndim; axis++) {
        const double inverse = 1.0 / (double)shape[axis - 1];
        const ptrdiff_t jump = strides[axis] - shape[axis - 1] * strides[axis - 1];
        for (ptrdiff_t i = 0; i < count; i++) rows[i] = quotient(rows[i], inverse), offsets[i] += rows[i] * jump;
    }
}

// `to` gets a row for each position, with the slowest axis first.
static void coordinates(ptrdiff_t *restrict to, ptrdiff_t *restrict positions, ptrdiff_t count, int ndim, const ptrdiff_t *shape) {
    for (int axis = 0; axis < ndim - 1; axis++) {
        const ptrdiff_t length = shape[axis];
        const double inverse = 1.0 / (double)length;
        for (ptrdiff_t i = 0; ndim == 2 && i < count; i++) {
            const ptrdiff_t row = quotient(positions[i], inverse);
            to[2 * i] = row, to[2 * i + 1] = positions[i] - row * length;
        }
        for (ptrdiff_t i = 0; ndim != 2 && i < count; i++) {
            const ptrdiff_t row = quotient(positions[i], inverse);
            to[ndim * i + ndim - 1 - axis] = positions[i] - row * length, positions[i] = row;
        }
    }
    for (ptrdiff_t i = 0; ndim != 2 && i < count; i++) to[ndim * i] = positions[i];
}
