// Cumulative sums and products of one dtype, in plain loops that the compiler vectorises across columns.
//
// A sum is carry + (carry_lo + (runs before in its block + elements so far in its run)). Each
// level goes on from the last output of the level below, so terms that are not negative can never
// make the outputs fall.
#include "scan.h"
#include "simd/lanes.h"

#include "carry.h"

enum { FEW_COLUMNS = 8, INTERLEAVED = 4 };

static inline ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static void start(char *carry, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < 2 * count; i++) ((number *)carry)[i] = NOTHING;
}

static void advance(char *carry, const char *totals, ptrdiff_t count) {
    number *hi = (number *)carry, *lo = hi + count;
    for (ptrdiff_t i = 0; i < count; i++) carry_on(hi + i, lo + i, ((const number *)totals)[i]);
}

// One block of one column. Each run is a chain of additions, so several are taken side by side.
// Without `out` it only returns the total.
TC_INLINE number scan_column(const number *x, number *out, ptrdiff_t rows, ptrdiff_t stride, number hi, number lo) {
    number before = NOTHING, partial[INTERLEAVED][TC_RUN];
    ptrdiff_t row = 0;
    for (; row + INTERLEAVED * TC_RUN <= rows; row += INTERLEAVED * TC_RUN) {
        number sums[INTERLEAVED] = {NOTHING, NOTHING, NOTHING, NOTHING};
        for (int i = 0; i < TC_RUN; i++) {
            TC_UNROLL
            for (int run = 0; run < INTERLEAVED; run++) partial[run][i] = sums[run] += x[(row + run * TC_RUN + i) * stride];
        }
        TC_UNROLL
        for (int run = 0; run < INTERLEAVED; before += sums[run++]) {
            TC_KEEP_LOOP
            for (int i = 0; out && i < TC_RUN; i++) out[(row + run * TC_RUN + i) * stride] = hi + (lo + (before + partial[run][i]));
        }
    }
    while (row < rows) {
        number sum = NOTHING;
        for (ptrdiff_t end = lesser(row + TC_RUN, rows); row < end; row++) {
            sum += x[row * stride];
            if (out) out[row * stride] = hi + (lo + (before + sum));
        }
        before += sum;
    }
    return before;
}

TC_INLINE void scan_block(const number *x, number *out, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                          const number *restrict carry, number *restrict totals) {
    if (stride == 1) {
        totals[0] = scan_column(x, out, rows, 1, carry[0], carry[1]);
        return;
    }
    if (count < FEW_COLUMNS) {
        for (ptrdiff_t i = 0; i < count; i++)
            totals[i] = scan_column(x + i, out ? out + i : NULL, rows, stride, carry[i], carry[count + i]);
        return;
    }
    number sums[TC_SCAN_COLUMNS];
    for (ptrdiff_t i = 0; i < count; i++) totals[i] = NOTHING;
    for (ptrdiff_t row = 0; row < rows;) {
        for (ptrdiff_t i = 0; i < count; i++) sums[i] = NOTHING;
        for (ptrdiff_t end = lesser(row + TC_RUN, rows); row < end; row++) {
            for (ptrdiff_t i = 0; i < count; i++) {
                sums[i] += x[row * stride + i];
                if (out) out[row * stride + i] = carry[i] + (carry[count + i] + (totals[i] + sums[i]));
            }
        }
        for (ptrdiff_t i = 0; i < count; i++) totals[i] += sums[i];
    }
}

static void total(const char *x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride, char *totals) {
    static const number unused[2 * TC_SCAN_COLUMNS];
    scan_block((const number *)x, NULL, rows, count, stride, unused, (number *)totals);
}

__attribute__((nonnull(1, 2)))
static void scan(const char *from, char *to, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                 char *given) {
    const number *x = (const number *)from;
    number *out = (number *)to, fresh[2 * TC_SCAN_COLUMNS], totals[TC_SCAN_COLUMNS];
    for (; groups; groups--, x += rows * stride, out += rows * stride) {
        if (stride == 1 && rows <= TC_RUN && !given) {
            scan_column(x, out, rows, 1, NOTHING, NOTHING);
            continue;
        }
        char *carry = given ? given : (char *)fresh;
        if (!given) start(carry, count);
        for (ptrdiff_t row = 0; row < rows; row += TC_SCAN_BLOCK) {
            scan_block(x + row * stride, out + row * stride, lesser(TC_SCAN_BLOCK, rows - row), count, stride,
                       (const number *)carry, totals);
            if (given || row + TC_SCAN_BLOCK < rows) advance(carry, (const char *)totals, count);
        }
    }
}

// Any other order would overflow and underflow in other places than NumPy does.
static void multiply(const char *from, char *to, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                     int continues) {
    const number *x = (const number *)from;
    for (number *out = (number *)to; groups; groups--, x += rows * stride, out += rows * stride) {
        if (stride == 1) {
            number product = continues ? out[-1] : 1;
            for (ptrdiff_t row = 0; row < rows; row++) out[row] = product *= x[row];
            continue;
        }
        for (ptrdiff_t i = 0; !continues && i < count; i++) out[i] = x[i];
        for (ptrdiff_t at = continues ? 0 : stride; at < rows * stride; at += stride)
            for (ptrdiff_t i = at; i < at + count; i++) out[i] = out[i - stride] * x[i];
    }
}

const struct tc_scan TC_FOR_DTYPE(tc_scan) = {start, advance, total, scan, multiply};

// Dtypes: float32 float64 int64
// Vectorised: int64 float32 float64
