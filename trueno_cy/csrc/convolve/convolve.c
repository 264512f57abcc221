// Correlation in register tiles. Each load of the image serves every row of the tile.
#include "convolve.h"

#include "common/numbers.h"
#include "vectors.h"

#if TC_REAL
#include "common/tallies.h"

static void settle(char *sums, const char *losses, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) x_store(sums + at, tally_value(load_tally(sums, losses, at)));
}
#else
// Integers lose nothing.
static void add_to_tallies(char *sums, char *losses, const char *terms, ptrdiff_t bytes) { add(sums, terms, bytes / SIZE); }
static void settle(char *sums, const char *losses, ptrdiff_t bytes) {}
#endif

#if defined(TC_TARGET_avx512) || defined(TC_TARGET_neon)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

// The sums, a weight for each row and one load fill 16 registers, or 21 of 32. A 64-bit integer
// product needs several more of its own.
enum { ROWS = !TC_REAL ? 2 : REGISTERS == 32 ? 4 : 3, VECTORS = 4, STEP = VECTORS * NATIVE_LANES };

// Add one row of the image to the tile's rows `first` to `last`. `weights` is the kernel's row for `first`.
TC_INLINE void add_row(nx sums[ROWS][VECTORS], const char *image, const char *weights, ptrdiff_t width,
                       int first, int last) {
    ptrdiff_t at = 0;
#if TC_REAL  // integer products dwarf the loop's own cost
    _Pragma("GCC unroll 4")
#endif
    do {
        nx weight[ROWS];
        TC_UNROLL
        for (int i = first; i <= last; i++) weight[i] = x_splat(number_at(weights - (i - first) * width * SIZE + at));
        TC_UNROLL
        for (int j = 0; j < VECTORS; j++) {
            nx x = x_load(image + at + j * NATIVE_BYTES);
            TC_UNROLL
            for (int i = first; i <= last; i++) sums[i][j] = x_muladd(weight[i], x, sums[i][j]);
        }
    } while ((at += SIZE) < width * SIZE);
}

// The kernel must be at least `rows` - 1 high.
TC_INLINE void correlate_band(const tc_window *window, ptrdiff_t row, int rows) {
    const tc_window w = *window;
    for (ptrdiff_t next = 0; next < w.columns; next += STEP) {
        const ptrdiff_t column = next + STEP <= w.columns ? next : w.columns - STEP;
        const char *image = w.image + row * w.image_stride + column * SIZE, *weights = w.weights;
        nx sums[ROWS][VECTORS];
        TC_UNROLL
        for (int i = 0; i < rows * VECTORS; i++) sums[i / VECTORS][i % VECTORS] = x_splat(0);

        // The tile's rows join one by one, all work for a while, and they leave one by one.
        TC_UNROLL
        for (int last = 0; last < rows - 1; last++, image += w.image_stride, weights += w.width * SIZE)
            add_row(sums, image, weights, w.width, 0, last);
        for (ptrdiff_t p = rows - 1; p < w.height; p++, image += w.image_stride, weights += w.width * SIZE)
            add_row(sums, image, weights, w.width, 0, rows - 1);
        TC_UNROLL
        for (int first = 1; first < rows; first++, image += w.image_stride)
            add_row(sums, image, weights - w.width * SIZE, w.width, first, rows - 1);

        char *out = w.out + row * w.out_stride + column * SIZE;
        TC_UNROLL
        for (int i = 0; i < rows * VECTORS; i++)
            x_store(out + i / VECTORS * w.out_stride + i % VECTORS * NATIVE_BYTES, sums[i / VECTORS][i % VECTORS]);
    }
}

static void correlate(const tc_window *window) {
    ptrdiff_t row = 0;
    if (window->height >= ROWS - 1)
        for (; row + ROWS <= window->rows; row += ROWS) correlate_band(window, row, ROWS);
    for (; row < window->rows; row++) correlate_band(window, row, 1);
}

const struct tc_convolve TC_FOR_DTYPE(tc_convolve) = {correlate, correlate_vectors, add_to_tallies, settle, STEP};

// Dtypes: float32 float64 int64
