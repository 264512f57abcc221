// argmin and argmax along packed rows of bools and narrow integers, which need no index in a lane.
#pragma once
#include "common/kernels.h"

enum { TC_SHORTEST_SEARCH = 64 };  // bytes

// The key of an element is its bits ^ flip, as an unsigned number. Keys up to `floor` count as equal,
// and so do those from `ceiling` on.
typedef struct { unsigned flip, floor, ceiling; } tc_ranking;

struct tc_arg_reduce {
    // Returns the index of the first element with the highest key.
    ptrdiff_t (*find_highest)(const char *row, ptrdiff_t bytes, const tc_ranking *ranking);
};
TC_ACCESSOR(arg_reduce);
