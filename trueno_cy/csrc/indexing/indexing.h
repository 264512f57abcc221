// Gathers, scatters and masks. Indices are int64, and nothing but offsets and words need be aligned.
#pragma once
#include "common/kernels.h"

enum { TC_MOST_PICKS = 1024 };  // in one call of `unravel` or `coordinates`
enum { TC_RAISE, TC_WRAP, TC_CLIP };
enum { TC_AT_ADD, TC_AT_SUBTRACT, TC_AT_MULTIPLY, TC_AT_MAXIMUM, TC_AT_MINIMUM, TC_AT_OPERATIONS };

// For each of `lines`, the rows of an array at `count` offsets, and as many evenly spaced rows of values.
typedef struct {
    char *array, *values;
    const ptrdiff_t *offsets;
    ptrdiff_t count, step;
    ptrdiff_t lines, stride, value_stride;
    ptrdiff_t bytes;  // of a row of the array
} tc_rows;

// A kernel in two forms. `elements` is for the commonest case, one line of one element in a contiguous vector of
// `length`. In place of the offsets it reads indices, and it returns how many it did: it leaves the last
// few, and stops before one that is negative or out of range.
typedef struct {
    void (*rows)(const tc_rows *rows);
    ptrdiff_t (*elements)(const tc_rows *rows, const char *indices, ptrdiff_t length);
} tc_move;

struct tc_indexing {
    // Returns how many bytes are not 0. Unless `words` is NULL, it gets a bit for each.
    ptrdiff_t (*pack)(uint64_t *words, const char *bytes, ptrdiff_t count);
    // These two begin at the set bit that has `skip` others before it, and write `count` elements.
    void (*compress)(char *to, const char *from, int size, const uint64_t *words, ptrdiff_t skip, ptrdiff_t count);
    void (*positions)(ptrdiff_t *to, ptrdiff_t first, ptrdiff_t step, const uint64_t *words, ptrdiff_t skip, ptrdiff_t count);

    // Negative indices count from the end. `locate` sets offsets or adds to them; they are of no use if it returns 0.
    int (*are_within)(const char *indices, ptrdiff_t count, ptrdiff_t length);
    int (*locate)(ptrdiff_t *offsets, int adds, const char *indices, ptrdiff_t count, ptrdiff_t length, ptrdiff_t stride, int mode);

    // For flat positions below 2**50 among axes that are listed the fastest first. Both overwrite the positions.
    void (*unravel)(ptrdiff_t *positions, ptrdiff_t count, int ndim, const ptrdiff_t *shape, const ptrdiff_t *strides);
    void (*coordinates)(ptrdiff_t *to, ptrdiff_t *positions, ptrdiff_t count, int ndim, const ptrdiff_t *shape);

    tc_move gather, put;
    // `array = operation(array, values)`, in the order of the offsets. Both forms are NULL where there is no kernel.
    tc_move update[TC_AT_OPERATIONS][TC_DTYPES];
    tc_move update_float32_by_float64[TC_AT_OPERATIONS];
};
TC_ACCESSOR(indexing);
