// The kernels of matrix products, for one target and dtype.
#include "matmul.h"

#include "dots.h"
#include "expansion.h"
#include "panels.h"
#include "short_rows.h"
#include "tiles.h"

const struct tc_matmul TC_FOR_DTYPE(tc_matmul) = {
    NATIVE_LANES, VECTORS, {ROWS_FOR(1), ROWS_FOR(2), ROWS_FOR(3), ROWS_FOR(4)}, CACHE_BYTES, {EACH_TILE(TILE_ENTRY)},
    lone_row, two_rows, runs_abreast, short_rows, dots, pack, add, TC_REAL ? centre : NULL,
    TC_REAL ? expand_to_panels : NULL, TC_REAL ? expand_to_rows : NULL,
};

// Dtypes: float32 float64 int32 int64
