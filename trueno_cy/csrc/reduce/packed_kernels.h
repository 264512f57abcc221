// The reductions of integers of 8 and 16 bits that keep their width.
#pragma once
#include "kernel_base.h"

#define EACH_KERNEL(X) X(min) X(max) X(minmax)

ONE_STAGE(min, min)
ONE_STAGE(max, max)
ONE_STAGE(minmax, minmax)
