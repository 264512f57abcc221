// What the parts of the digest share: buffers, fixed inputs, and the running hash.
#pragma once
#include <string.h>

#include "common/kernels.h"

enum { COUNT = 4099, BUFFER_BYTES = 128 * 4112 };

extern const int SIZES[TC_DTYPES];
extern char inputs[TC_MAX_INPUTS][BUFFER_BYTES], output[BUFFER_BYTES], scratch[BUFFER_BYTES];

// Stretches of tame values reach the short paths; the others hold any bits, and special values.
void fill(char *to, int dtype, int count, int wild_from);
// All NaNs count alike.
void absorb(const char *from, int dtype, int count);
// Prints the hash of what was absorbed, and starts afresh.
void report(const char *family, const char *name, int dtype);

static inline int lesser(int a, int b) { return a < b ? a : b; }

// Values of both signs, which are all finite.
static inline void fill_signed(char *to, int dtype, int count) {
    fill(to, dtype, count, count);
    memcpy(to, to + (count - count / 2) * SIZES[dtype], (size_t)(count / 4 * SIZES[dtype]));
}

static inline void absorb_int(int value) { absorb((const char *)&value, TC_int32, 1); }

// Every kernel family needs one of these, under families/.
#define FAMILY(name, of) TC_ACCESSOR(name); void digest_##name(const struct tc_##name *kernels, int dtype);
#include "families.inc"
#undef FAMILY
