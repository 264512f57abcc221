// Rotary position embedding; `math/rotation.h` has the arithmetic.
#pragma once
#include "common/kernels.h"

enum { TC_ROPE_TABLES = 6 };

// The sines and cosines of some rows, each of which has one position for all its heads.
typedef struct {
    char *tables;
    ptrdiff_t table_bytes;  // an element for each pair of each row, rounded up to TC_MAX_VECTOR_BYTES
    ptrdiff_t heads, pairs;
    int halves;
} tc_turns;

struct tc_rope {
    // `steps` has each pair's angle for one position, in units of 2**-64 turns.
    void (*tabulate)(const tc_turns *turns, const uint64_t *steps, const uint32_t *positions, ptrdiff_t rows);
    // Turns adjacent heads, from number `first` of those rows on. `out` is either `x` or apart from it.
    void (*rotate)(const tc_turns *turns, char *out, const char *x, ptrdiff_t first, ptrdiff_t count);
};
TC_ACCESSOR(rope);
