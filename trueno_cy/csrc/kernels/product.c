// The kernels of matrix products, for one target and dtype.
#include "product.h"

#include "kernels.h"
#include "simd/simd.h"

#include "product/numbers.h"

#include "product/tiles.h"

#include "product/dots.h"
#include "product/panels.h"

const struct tc_product TC_FOR_DTYPE(tc_product) = {
    NATIVE_LANES, VECTORS, {ROWS_FOR(1), ROWS_FOR(2), ROWS_FOR(3), ROWS_FOR(4)}, CACHE_BYTES, {EACH_TILE(TILE_ENTRY)},
    lone_row, runs_abreast, dots, pack, add, TC_REAL ? centre : NULL,
};
