// Distances in register tiles: lanes run across the points of `b`, and those of `a` are broadcast.
#include "distance.h"

#include "simd/native.h"
#include "metrics.h"
#include "common/tallies.h"

// The sums, a row of `b`, a coordinate of `a` and a difference fill 16 registers, or 30 of AVX-512's.
// For NEON, gcc takes all the differences first, so that a wider tile would spill.
enum { ROWS = 6, VECTORS = NATIVE_BYTES == 64 ? 4 : 2, SIZE = sizeof(real), CACHED_BYTES = 12288 };

typedef struct { nf least, most; } extremes;

TC_INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
TC_INLINE extremes no_extremes(void) { return (extremes){n_infinity(), n_splat(0)}; }
TC_INLINE extremes including(extremes seen, nf sum) { return (extremes){n_min(sum, seen.least), n_max(sum, seen.most)}; }

TC_INLINE int hazards_of(extremes seen, int metric) {
    int underflow = metric <= TC_SQEUCLIDEAN && n_any(is_too_small(seen.least, TC_SQEUCLIDEAN));
    int overflow = metric == TC_EUCLIDEAN && n_any(is_too_large(seen.most));
    return underflow * TC_UNDERFLOW | overflow * TC_OVERFLOW;
}

#define EACH_SUM TC_UNROLL for (int i = 0; i < rows; i++) TC_UNROLL for (int j = 0; j < vectors; j++)

// A tile that would stick out repeats its last row, and moves its last register back.
TC_INLINE void measure_tiles(const tc_pairs *pairs, ptrdiff_t row, ptrdiff_t column, ptrdiff_t end, int metric,
                             extremes *seen, int rows, int vectors, int squares) {
    const tc_pairs p = *pairs;
    const char *a[ROWS];
    char *out[ROWS];
    TC_UNROLL
    for (int i = 0; i < rows; i++) {
        a[i] = p.a + lesser(row + i, p.rows - 1) * p.a_stride;
        out[i] = p.out + lesser(row + i, p.rows - 1) * p.out_stride;
    }
    do {
        const ptrdiff_t last = lesser(column + (vectors - 1) * NATIVE_LANES, p.b.points - NATIVE_LANES) - column;
#define OFFSET(j) ((j) == vectors - 1 ? last * SIZE : (j) * NATIVE_BYTES)
        const char *b = p.b.data + column * SIZE;
        nf sums[ROWS][VECTORS], earlier[ROWS][VECTORS];
        for (ptrdiff_t done = 0, at = 0;;) {
            const char *chain_end = b + lesser(TC_CHAIN, p.b.depth - done) * p.b.stride;
            EACH_SUM sums[i][j] = n_splat(0);
            do {
                nf y[VECTORS];
                TC_UNROLL
                for (int j = 0; j < vectors; j++) y[j] = n_load(b + OFFSET(j));
                EACH_SUM {
                    real x;
                    memcpy(&x, a[i] + at, SIZE);
                    sums[i][j] = add_difference(sums[i][j], n_splat(x), y[j], squares);
                }
                at += p.a_step;
            } while ((b += p.b.stride) != chain_end);
            if (done) EACH_SUM sums[i][j] += earlier[i][j];
            if ((done += TC_CHAIN) >= p.b.depth) break;
            EACH_SUM earlier[i][j] = sums[i][j];
            // They wait in memory, or the compiler would spill the sums instead.
            __asm__("" : "+m"(earlier));
        }
        if (squares) {
            extremes tile = *seen;
            EACH_SUM tile = including(tile, sums[i][j]);
            *seen = tile;
        }
#define FINISH(metric) EACH_SUM n_store(out[i] + column * SIZE + OFFSET(j), distance_of(sums[i][j], metric))
        if (squares && metric == TC_EUCLIDEAN) FINISH(TC_EUCLIDEAN);
        else if (squares && metric == TC_COSINE) FINISH(TC_COSINE);
        else FINISH(TC_CITYBLOCK);
    } while ((column += vectors * NATIVE_LANES) < end);
}

typedef void (*tiles)(const tc_pairs *, ptrdiff_t row, ptrdiff_t column, ptrdiff_t end, int metric, extremes *);

#define TILES(name, rows, vectors, squares)                                                          \
    static void name(const tc_pairs *pairs, ptrdiff_t row, ptrdiff_t column, ptrdiff_t end, int metric, \
                     extremes *seen) {                                                               \
        measure_tiles(pairs, row, column, end, metric, seen, rows, vectors, squares);                \
    }
TILES(wide_squares, ROWS, VECTORS, 1)
TILES(wide_magnitudes, ROWS, VECTORS, 0)
TILES(narrow_squares, ROWS, 1, 1)
TILES(narrow_magnitudes, ROWS, 1, 0)
TILES(one_row_of_squares, 1, VECTORS, 1)
TILES(one_row_of_magnitudes, 1, VECTORS, 0)

static int measure(const tc_pairs *pairs, int metric) {
    const tiles one_row = metric == TC_CITYBLOCK ? one_row_of_magnitudes : one_row_of_squares;
    const tiles wide = pairs->rows == 1 ? one_row : metric == TC_CITYBLOCK ? wide_magnitudes : wide_squares;
    const tiles narrow = metric == TC_CITYBLOCK ? narrow_magnitudes : narrow_squares;
    const ptrdiff_t step = VECTORS * NATIVE_LANES, columns = pairs->b.points;
    const ptrdiff_t wide_columns = (columns + NATIVE_LANES - 1) / step * step;
    // Every row passes a strip of `b` that stays in the first-level cache.
    const ptrdiff_t strip = (CACHED_BYTES / (pairs->b.depth * SIZE * step) + 1) * step;
    extremes seen = no_extremes();
    for (ptrdiff_t column = 0; column < wide_columns; column += strip)
        for (ptrdiff_t row = 0; row < pairs->rows; row += ROWS)
            wide(pairs, row, column, lesser(column + strip, wide_columns), metric, &seen);
    if (wide_columns < columns)
        for (ptrdiff_t row = 0; row < pairs->rows; row += ROWS) narrow(pairs, row, wide_columns, columns, metric, &seen);
    return hazards_of(seen, metric);
}

static int settle(char *sums, const char *losses, ptrdiff_t bytes, int metric) {
    extremes seen = no_extremes();
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) {
        nf sum = tally_value(load_tally(sums, losses, at));
        seen = including(seen, sum);
        n_store(sums + at, distance_of(sum, metric));
    }
    return hazards_of(seen, metric);
}

#define EACH_REGISTER(set, x)                                                                  \
    for (char *row = set->data; row < set->data + set->depth * set->stride; row += set->stride) \
        for (char *x = row; x < row + set->points * SIZE; x += NATIVE_BYTES)

static int has_tiny(const tc_points *points) {
    nm found = is_tiny(n_splat(0));
    EACH_REGISTER(points, x) found |= is_tiny(n_load(x));
    return n_any(found);
}

static void rescale(const tc_points *points, int hazard) {
    EACH_REGISTER(points, x) n_store(x, hazard == TC_UNDERFLOW ? magnified(n_load(x)) : shrunk(n_load(x)));
}

static void mend(char *distances, const char *rescaled, ptrdiff_t bytes, int metric, int hazard) {
    for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) {
        nf first = n_load(distances + at), second = n_load(rescaled + at);
        n_store(distances + at, hazard == TC_UNDERFLOW ? mend_small(first, second, metric) : mend_large(first, second));
    }
}

static void normalize(const tc_points *points, char *state, int pass) {
    const tc_points p = *points;
    char *sums = state + p.stride, *losses = state + 2 * p.stride;
    for (ptrdiff_t at = 0; at < p.points * SIZE; at += NATIVE_BYTES) {
#define EACH_COORDINATE for (char *x = p.data + at; x < p.data + p.depth * p.stride; x += p.stride)
        nf largest = n_load(state + at);
        if (pass == TC_FIND_LARGEST) {
            EACH_COORDINATE largest = larger_magnitude(largest, n_load(x));
            n_store(state + at, largest);
            continue;
        }
        const nf leveller = leveller_of(largest);
        tally squares = load_tally(sums, losses, at);
        if (pass == TC_FIND_LENGTH) {
            EACH_COORDINATE squares = add_square(squares, n_load(x), leveller);
            store_tally(sums, losses, at, squares);
        } else {
            const nf inverse = inverse_length(squares);
            EACH_COORDINATE n_store(x, unit_coordinate(n_load(x), leveller, inverse));
        }
    }
}

const struct tc_distance TC_FOR_DTYPE(tc_distance) = {
    measure, settle, add_to_tallies, has_tiny, rescale, mend, normalize, NATIVE_LANES,
};

// Dtypes: float32 float64
