// The kernels of quantized weights, for one target.
#include "quant.h"

#include "reals.h"
#include "codes.h"
#include "encode.h"

const struct tc_quant TC_FOR_DTYPE(tc_quant) = {
    encode, take, CAN_FUSE, rounded_bytes, round_row, times_reals, times_codes, TILE_STRIP, REAL_ROWS,
};

// Dtypes: float32
// Baseline: features
// Calls: matmul
