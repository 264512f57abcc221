// What the kernels of matrix products offer to Cython. docs/reference/order_of_sums.rst defines the order of sums.
#pragma once
#include "common/kernels.h"

enum { TC_TILE_ROWS = 8, TC_TILE_VECTORS = 4, TC_ROW_TERMS = 8, TC_DOT_BYTES = 64, TC_RUNS_ABREAST = 4 };

// What becomes of a tile's sums.
typedef enum {
    TC_STORE,
    TC_ADD,     // to what c holds
    TC_RESUME,  // they start from what c holds, whose rows must be whole vectors
} tc_ending;

// `count` tiles of c = a b, each a `step` after the last. All distances are in bytes.
typedef struct {
    const char *a, *b;
    char *c;
    ptrdiff_t a_row, a_term, b_term, c_row, terms;
    ptrdiff_t count, a_step, b_step, c_step;
    int last_lanes;  // of the last vector of a row of c; b is read to the end of that vector
    tc_ending ending;
    // Rows that are wanted soon, or NULL. Each tile may fetch the next bytes of them.
    const char *ahead;
    ptrdiff_t ahead_row, ahead_bytes;
    // A place that is fetched with each term. It moves on with each term, never by 0, and each tile.
    const char *soon;
    ptrdiff_t soon_term, soon_step;
} tc_tiles;

// c = a b', from rows of a and a few rows of b, whose terms are adjacent.
typedef struct {
    const char *a, *b;
    char *c;
    ptrdiff_t a_row, c_row, rows, terms;
    const char *a_end;  // nothing is read from here on
    ptrdiff_t b_row, c_column, columns;
} tc_dots;

// What a covariance takes in place of x: (x * scale - centre) - residue, with an entry for each variable.
typedef struct {
    const char *scale, *centre, *residue;
} tc_centring;

// Complex numbers z of b, as the real factor that multiplies the parts of a where they lie. That factor has
// the parts of z in one term and those of i z in the next. The counts are of complex numbers.
typedef struct {
    const char *from;
    ptrdiff_t terms, term_stride, columns, column_stride;
} tc_complex_block;

struct tc_matmul {
    int lanes, vectors;  // of a register, and of a row of the widest tile
    int most_rows[TC_TILE_VECTORS];
    int cache_bytes;  // how much of b may be packed at once
    void (*tiles[TC_TILE_VECTORS][TC_TILE_ROWS])(const tc_tiles *tiles);  // [vectors - 1][rows - 1]
    // Stores one row of `count` whole vectors, from a multiple of TC_ROW_TERMS terms.
    void (*lone_row)(const tc_tiles *tiles);
    void (*two_rows)(const tc_tiles *tiles);  // likewise
    // Stores the sum of TC_RUNS_ABREAST runs of `terms` each, for one row of at most one vector.
    void (*runs_abreast)(const tc_tiles *tiles);
    // Or NULL. Stores most of `count` adjacent rows of c, and returns how many. The terms of a row of a are
    // adjacent and fit a register, as its sums do, and `a_row` is a positive number of elements.
    ptrdiff_t (*short_rows)(const tc_tiles *tiles);
    void (*dots)(const tc_dots *dots);
    // Copies rows of b into panels as wide as the widest tile, and pads the last vector with zeros.
    void (*pack)(char *to, ptrdiff_t panel_step, const char *from, ptrdiff_t term_stride, ptrdiff_t terms,
                 ptrdiff_t columns);
    void (*add)(char *to, const char *from, ptrdiff_t count);
    // Writes compact rows. The variables are the columns if `across`, else the rows.
    void (*centre)(char *to, const char *from, ptrdiff_t row_stride, ptrdiff_t rows, ptrdiff_t columns,
                   const tc_centring *centring, int across);
    // Write that factor: in panels whose terms have `pitch` bytes, or in rows of adjacent terms.
    void (*expand_to_panels)(char *to, ptrdiff_t pitch, ptrdiff_t panel_step, const tc_complex_block *block);
    void (*expand_to_rows)(char *to, const tc_complex_block *block);
};
TC_ACCESSOR(matmul);
