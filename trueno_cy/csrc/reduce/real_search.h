// argmin and argmax along long, packed rows of reals, which can stop at the first NaN.
#pragma once
#include "common/kernels.h"

enum { TC_SHORTEST_REAL_SEARCH = 4096 };  // bytes; at least 64 are needed

struct tc_real_search {
    // Returns the index of the first NaN, or else of the first extreme.
    ptrdiff_t (*find)(const char *row, ptrdiff_t bytes, int seeks_greatest);
};
TC_ACCESSOR(real_search);
