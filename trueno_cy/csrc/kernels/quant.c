// The kernels of quantized weights, for one target.
#include "quant.h"

#include "float16.h"
#include "kernels.h"
#include "product.h"
#include "simd/simd.h"

#include "nn/registers.h"

#include "quant/bytes.h"
#include "quant/formats.h"
#include "quant/strips.h"

#include "quant/reals.h"

#include "quant/codes.h"
#include "quant/encode.h"

const struct tc_quant TC_FOR_DTYPE(tc_quant) = {
    encode, take, CAN_FUSE, rounded_bytes, round_row, times_reals, times_codes, TILE_STRIP, REAL_ROWS,
};
