// The kernels of gathers, scatters and masks. Most go by the size of an element, so one build serves every dtype.
#include "indexing.h"

#include "masks.h"
#include "moves.h"
#include "offsets.h"

#define OF_WIDTH(bits, name, sign) [TC_int##bits] = name##_##sign##bits, [TC_uint##bits] = name##_uint##bits
#define OF_NUMBERS(name, sign)                                                                       \
    OF_WIDTH(8, name, sign), OF_WIDTH(16, name, sign), OF_WIDTH(32, name, sign), OF_WIDTH(64, name, sign), \
        [TC_float32] = name##_float32, [TC_float64] = name##_float64

const struct tc_indexing TC_FOR_DTYPE(tc_indexing) = {
    pack, compress, positions, are_within, locate, unravel, coordinates, gather, put,
    {
        [TC_AT_ADD] = {OF_NUMBERS(add, uint), [TC_bool] = maximum_uint8},
        [TC_AT_SUBTRACT] = {OF_NUMBERS(subtract, uint)},
        [TC_AT_MULTIPLY] = {OF_NUMBERS(multiply, uint), [TC_bool] = minimum_uint8},
        [TC_AT_MAXIMUM] = {OF_NUMBERS(maximum, int), [TC_bool] = maximum_uint8},
        [TC_AT_MINIMUM] = {OF_NUMBERS(minimum, int), [TC_bool] = minimum_uint8},
    },
    {[TC_AT_ADD] = add_mixed, [TC_AT_SUBTRACT] = subtract_mixed, [TC_AT_MULTIPLY] = multiply_mixed},
};

// Dtypes: int64
// Vectorised: int64
