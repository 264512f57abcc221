// A run of cheap operations on a value that stays in registers. Each is rounded as it is alone.
#pragma once
#include "common/kernels.h"

// `value` is the one in the registers, and x and y are the link's slots.
typedef enum {
    TC_LOAD, TC_ADD, TC_SUBTRACT, TC_MULTIPLY, TC_DIVIDE_BY,  // value = x, value + x, and so on
    TC_SUBTRACT_FROM, TC_DIVIDE_INTO,                         // x - value, x / value
    TC_ADD_PRODUCT, TC_SUBTRACT_PRODUCT,                      // value + x * y, value - x * y
    TC_MULTIPLY_ADD, TC_MULTIPLY_ADD_NUMBER,                  // value * x + y, and the same if y is one number
    TC_UNIFORM,                                               // added to those above, if x is one number for all
    TC_STORE = 2 * TC_UNIFORM, TC_NEGATE, TC_ABSOLUTE, TC_SQUARE, TC_ROOT, TC_END
} tc_link_code;

typedef struct { int code, x, y; } tc_link;

struct tc_chain {
    // Runs the links up to TC_END on whole vectors that cover `count` elements.
    void (*run)(const tc_link *links, char *const slots[], ptrdiff_t count);
};
TC_ACCESSOR(chain);
