// The micro-kernel: a tile of sums in registers, each one chain of multiply-adds.
//
// An element of a is broadcast, so a may have any strides and needs no packing.
#pragma once
#include "common/numbers.h"
#include "matmul.h"

// Six rows of sums, a row of b and an element of a fill 15 of 16 registers, or 29 of 32.
// Narrow tiles have more rows, to keep enough chains in flight.
#if defined(TC_TARGET_scalar) || (!TC_REAL && (TC_BITS == 64 || defined(TC_TARGET_sse2)))
#define VECTORS 2  // the multiplication is the limit, and takes registers of its own
#define ROWS_FOR(vectors) 2
#define EACH_TILE(X) X(1, 1) X(1, 2) X(2, 1) X(2, 2)
#else
#define UP_TO_SIX_ROWS(X, v) X(v, 1) X(v, 2) X(v, 3) X(v, 4) X(v, 5) X(v, 6)
#define NARROW_TILES(X) UP_TO_SIX_ROWS(X, 1) X(1, 7) X(1, 8) UP_TO_SIX_ROWS(X, 2)
#define ROWS_FOR(vectors) (vectors == 1 ? 8 : 6)
#if TC_REAL && (defined(TC_TARGET_avx512) || defined(TC_TARGET_neon))
#define VECTORS 4
#define EACH_TILE(X) NARROW_TILES(X) UP_TO_SIX_ROWS(X, 3) UP_TO_SIX_ROWS(X, 4)
#else
#define VECTORS 2
#define EACH_TILE NARROW_TILES
#endif
#endif

// Half the second-level cache of the smaller cores of each kind.
#ifdef TC_TARGET_avx512
#define CACHE_BYTES (512 << 10)
#else
#define CACHE_BYTES (256 << 10)
#endif

#define EACH_ROW TC_UNROLL for (int row = 0; row < rows; row++)
#define EACH_VECTOR(count) TC_UNROLL for (int v = 0; v < (count); v++)

enum { PANEL_BYTES = VECTORS * NATIVE_BYTES, STRETCH = 32 };

typedef nx tile_sums[TC_TILE_ROWS][TC_TILE_VECTORS];

TC_INLINE void take_term(tile_sums sums, const char *a, ptrdiff_t a_row, const char *b, int rows, int vectors) {
    nx right[TC_TILE_VECTORS];
    EACH_VECTOR(vectors) right[v] = x_load(b + v * NATIVE_BYTES);
    EACH_ROW {
        const nx left = x_splat(number_at(a + row * a_row));
        EACH_VECTOR(vectors) sums[row][v] = x_muladd(left, right[v], sums[row][v]);
#ifdef TC_TARGET_neon
        if (row == 2 && vectors == 4) __asm__ volatile("");  // or gcc loads every row first, and spills sums
#endif
    }
}

// In pieces, since a masked store is slow or missing on most targets.
TC_INLINE void store_lanes(char *c, ptrdiff_t c_row, tile_sums sums, int rows, int v, int lanes) {
    EACH_HALF(if (lanes & half) {
        EACH_ROW {
            const nx piece = sums[row][v];
            memcpy(c + row * c_row, &piece, half * SIZE);
            sums[row][v] = x_exchange(piece, half);
        }
        c += half * SIZE;
    })
}

TC_OUTLINE void add_lanes(char *c, ptrdiff_t c_row, const nx *sums, int rows, int lanes) {
    for (int row = 0; row < rows; row++) add(c + row * c_row, (const char *)&sums[row], lanes);
}

TC_INLINE void end_tile(char *c, const tc_tiles *t, tile_sums sums, int rows, int vectors) {
    const ptrdiff_t c_row = t->c_row;
    const int last = vectors - 1, lanes = t->last_lanes, adds = t->ending == TC_ADD;
    char *const edge = c + last * NATIVE_BYTES;
    if (adds) EACH_ROW EACH_VECTOR(last) sums[row][v] += x_load(c + row * c_row + v * NATIVE_BYTES);
    EACH_ROW EACH_VECTOR(last) x_store(c + row * c_row + v * NATIVE_BYTES, sums[row][v]);
    if (NATIVE_LANES == 1 || lanes == NATIVE_LANES) {
        if (adds) EACH_ROW sums[row][last] += x_load(edge + row * c_row);
        EACH_ROW x_store(edge + row * c_row, sums[row][last]);
    } else if (adds) {
        nx spilled[TC_TILE_ROWS];
        EACH_ROW spilled[row] = sums[row][last];
        add_lanes(edge, c_row, spilled, rows, lanes);
    } else {
        store_lanes(edge, c_row, sums, rows, last, lanes);
    }
}

TC_INLINE void fetch(const char *from, int bytes) {
    TC_UNROLL for (int at = 0; at < bytes; at += LINE) __builtin_prefetch(from + at);
}

// Takes all but the last stretch of terms, and between stretches fetches a row of c and one of the
// next strip of a. A burst of such misses would hold up the loads of b.
TC_INLINE ptrdiff_t take_fetching(tile_sums sums, const tc_tiles *t, const char **next_a, const char **next_b,
                                  const char *c, const char *ahead, int rows, int vectors) {
    const ptrdiff_t a_row = t->a_row, a_term = t->a_term;
    const char *a = *next_a, *b = *next_b;
    ptrdiff_t left = t->terms;
    for (int row = 0; left > STRETCH; row++, left -= STRETCH) {
        if (row < rows) {
            fetch(c + row * t->c_row + LINE - 1, vectors * NATIVE_BYTES);
            __builtin_prefetch(ahead + row * t->ahead_row, 0, 2);
            __builtin_prefetch(ahead + row * t->ahead_row + LINE, 0, 2);
        }
        _Pragma("GCC unroll 4") for (int term = STRETCH; term; term--, a += a_term, b += PANEL_BYTES) {
            fetch(b + 8 * PANEL_BYTES, vectors * NATIVE_BYTES);
            take_term(sums, a, a_row, b, rows, vectors);
        }
        __asm__("" : "+r"(a), "+r"(b));  // or gcc works them out afresh, from the stack
    }
    *next_a = a, *next_b = b;
    return left;
}

TC_INLINE void run_tiles(const tc_tiles *t, int rows, int vectors) {
    // Kept in memory, so that the inner loop has the general registers to itself.
    const char *volatile next_a = t->a, *volatile next_b = t->b, *volatile next_soon = t->soon;
    char *volatile next_c = t->c;
    for (volatile ptrdiff_t tile = 0; tile < t->count; tile++) {
        const ptrdiff_t a_row = t->a_row;
        const char *a = next_a, *b = next_b, *soon = next_soon, *c = next_c;
        next_a = a + t->a_step, next_b = b + t->b_step, next_soon = soon + t->soon_step;
        ptrdiff_t left = t->terms;
        tile_sums sums;
        if (t->ending == TC_RESUME) EACH_ROW EACH_VECTOR(vectors) sums[row][v] = x_load(c + row * t->c_row + v * NATIVE_BYTES);
        else EACH_ROW EACH_VECTOR(vectors) sums[row][v] = x_splat(0);

        if (rows == ROWS_FOR(vectors) && vectors == VECTORS && t->ahead)
            left = take_fetching(sums, t, &a, &b, c, t->ahead + tile * t->ahead_bytes, rows, vectors);
        const ptrdiff_t a_term = t->a_term, b_term = t->b_term, soon_term = t->soon_term;
        const char *const last = soon + left * soon_term;
        do {
            TC_UNROLL for (int at = 0; at < vectors * NATIVE_BYTES; at += LINE) __builtin_prefetch(soon + at, 0, 2);
            take_term(sums, a, a_row, b, rows, vectors);
            a += a_term, b += b_term, soon += soon_term;
        } while (soon != last);
        char *const target = next_c;
        next_c = target + t->c_step;
        end_tile(target, t, sums, rows, vectors);
    }
}

// One or two rows have too few chains for a tile, so they take a few terms at a time across all of b.
TC_INLINE void take_across(const tc_tiles *t, int rows) {
    const ptrdiff_t b_term = t->b_term, c_row = t->c_row, bytes = t->count * NATIVE_BYTES;
    const int is_narrow = b_term > 0 && b_term <= 1024;  // the hardware cannot tell such rows apart
    char *const c = t->c;
    EACH_ROW memset(c + row * c_row, 0, (size_t)bytes);
    for (ptrdiff_t first = 0; first < t->terms; first += TC_ROW_TERMS) {
        const char *const b = t->b + first * b_term;
        nx left[2][TC_ROW_TERMS];
        EACH_ROW EACH_VECTOR(TC_ROW_TERMS) left[row][v] = x_splat(number_at(t->a + row * t->a_row + (first + v) * t->a_term));
        for (ptrdiff_t at = 0; at < bytes; at += NATIVE_BYTES) {
            nx sums[2];
            EACH_ROW sums[row] = x_load(c + row * c_row + at);
            if (is_narrow) fetch(b + 2048 + TC_ROW_TERMS * at, TC_ROW_TERMS * NATIVE_BYTES);
            EACH_VECTOR(TC_ROW_TERMS) {
                const nx right = x_load(b + v * b_term + at);
                EACH_ROW sums[row] = x_muladd(left[row][v], right, sums[row]);
            }
            EACH_ROW x_store(c + row * c_row + at, sums[row]);
        }
    }
}

static void lone_row(const tc_tiles *t) { take_across(t, 1); }
static void two_rows(const tc_tiles *t) { take_across(t, 2); }

// A lone vector is one chain, which would wait for itself. Those of several runs do not.
static void runs_abreast(const tc_tiles *t) {
    const ptrdiff_t a_term = t->a_term, b_term = t->b_term, a_run = t->terms * a_term, b_run = t->terms * b_term;
    const char *a = t->a, *b = t->b;
    nx chains[TC_RUNS_ABREAST];
    EACH_VECTOR(TC_RUNS_ABREAST) chains[v] = x_splat(0);
    for (ptrdiff_t left = t->terms; left; left--, a += a_term, b += b_term)
        EACH_VECTOR(TC_RUNS_ABREAST) chains[v] = x_muladd(x_splat(number_at(a + v * a_run)), x_load(b + v * b_run), chains[v]);
    EACH_VECTOR(TC_RUNS_ABREAST - 1) chains[0] += chains[v + 1];
    const nx sum = chains[0];
    memcpy(t->c, &sum, (size_t)t->last_lanes * SIZE);
}

#define TILE_FUNCTION(vectors, rows) \
    static void tiles_##rows##_by_##vectors(const tc_tiles *t) { run_tiles(t, rows, vectors); }
#define TILE_ENTRY(vectors, rows) [vectors - 1][rows - 1] = tiles_##rows##_by_##vectors,
EACH_TILE(TILE_FUNCTION)
