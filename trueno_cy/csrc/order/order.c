// The kernels of order statistics, sorting and searching, for each width of key.
#include "blend.h"
#include "counting.h"
#include "filters.h"
#include "network.h"
#include "search.h"
#include "tags.h"

const struct tc_order TC_FOR_DTYPE(tc_order) = {
    NATIVE_LANES, NAN_KEY, encode, decode, bound, sort_columns, count_nans, partition, sift, find, column_minima,
    counting_sort, counting_argsort, tag, first_tie, untag, blend, ascends, search, interpolate,
};

// Dtypes: int32 int64
// Vectorised: int32 int64
