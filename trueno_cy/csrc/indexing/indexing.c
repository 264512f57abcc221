// The kernels of gathers, scatters and masks. Most go by the size of an element, so one build serves every dtype.
#include "indexing.h"

#include "masks.h"
#include "moves.h"
#include "offsets.h"

#define MOVE(name) {name, name##_elements}
#define OF_WIDTH(bits, name, sign) [TC_int##bits] = MOVE(name##_##sign##bits), [TC_uint##bits] = MOVE(name##_uint##bits)
#define OF_NUMBERS(name, sign)                                                                       \
    OF_WIDTH(8, name, sign), OF_WIDTH(16, name, sign), OF_WIDTH(32, name, sign), OF_WIDTH(64, name, sign), \
        [TC_float32] = MOVE(name##_float32), [TC_float64] = MOVE(name##_float64)

// A complex sum is a row of two real ones.
#define OF_COMPLEX(name) [TC_complex64] = MOVE(name##_float32), [TC_complex128] = MOVE(name##_float64)

const struct tc_indexing TC_FOR_DTYPE(tc_indexing) = {
    pack, compress, positions, are_within, locate, unravel, coordinates, MOVE(gather), MOVE(put),
    {
        [TC_AT_ADD] = {OF_NUMBERS(add, uint), OF_COMPLEX(add), [TC_bool] = MOVE(maximum_uint8)},
        [TC_AT_SUBTRACT] = {OF_NUMBERS(subtract, uint), OF_COMPLEX(subtract)},
        [TC_AT_MULTIPLY] = {OF_NUMBERS(multiply, uint), [TC_bool] = MOVE(minimum_uint8)},
        [TC_AT_MAXIMUM] = {OF_NUMBERS(maximum, int), [TC_bool] = MOVE(maximum_uint8)},
        [TC_AT_MINIMUM] = {OF_NUMBERS(minimum, int), [TC_bool] = MOVE(minimum_uint8)},
    },
    {[TC_AT_ADD] = MOVE(add_mixed), [TC_AT_SUBTRACT] = MOVE(subtract_mixed), [TC_AT_MULTIPLY] = MOVE(multiply_mixed)},
};

// Dtypes: int64
// Vectorised: int64
