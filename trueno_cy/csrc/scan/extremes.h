// Running maxima and minima, which keep the first NaN.
#pragma once
#include "scan.h"

struct tc_extremes {
    tc_chain run[TC_DTYPES][2];  // the minimum and the maximum; NULL for float16
};
TC_ACCESSOR(extremes);
