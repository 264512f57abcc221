// Each part of x is multiplied by the like part of y, and by the other one, in lanes of their own.
#include "complex_dot.h"

#include "common/registers.h"
#include "common/tallies.h"
#include "reduce.h"

enum { STEP = TC_PRODUCT_BYTES, PARTS = STEP / NATIVE_BYTES, REALS = STEP / SIZE };

TC_INLINE void take_step(nf sums[2][PARTS], const char *x, const char *y) {
    EACH(i, PARTS) {
        const nf a = load_for(2, x + i * NATIVE_BYTES), b = load_for(2, y + i * NATIVE_BYTES);
        sums[0][i] = n_muladd(a, b, sums[0][i]);
        sums[1][i] = n_muladd(a, NATIVE_LANES == 1 ? load(y + (i ^ 1) * NATIVE_BYTES) : n_exchange(b, 1), sums[1][i]);
    }
}

static void add_products(char *tally, const char *x, const char *y, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes;) {
        const ptrdiff_t end = lesser(at + TC_RUN * STEP, bytes);
        nf sums[2][PARTS], terms[2][PARTS];
        EACH(i, PARTS) sums[0][i] = sums[1][i] = n_splat(0);
        for (; at + STEP <= end; at += STEP) take_step(sums, x + at, y + at);
        EACH(i, PARTS) terms[0][i] = sums[0][i], terms[1][i] = sums[1][i];
        if (at < end) {
            char tails[2][STEP] = {{0}};
            memcpy(tails[0], x + at, (size_t)(end - at)), memcpy(tails[1], y + at, (size_t)(end - at));
            take_step(terms, tails[0], tails[1]);
            at = end;
        }
        add_to_tallies(tally, tally + 2 * STEP, (const char *)terms, 2 * STEP);
    }
}

static void settle(char *tally, int conjugates, char *out) {
    real sums[2][REALS];
    for (int at = 0; at < 2 * STEP; at += NATIVE_BYTES) store((char *)sums + at, tally_value(load_tally(tally, tally + 2 * STEP, at)));
    for (int half = REALS / 2; half > 1; half /= 2)
        for (int i = 0; i < half; i++) sums[0][i] += sums[0][i + half], sums[1][i] += sums[1][i + half];
    const real sign = conjugates ? -1 : 1, parts[] = {sums[0][0] - sign * sums[0][1], sums[1][0] + sign * sums[1][1]};
    memcpy(out, parts, sizeof parts);
}

const struct tc_complex_dot TC_FOR_DTYPE(tc_complex_dot) = {add_products, settle};
// Dtypes: float32 float64
