// The reductions that are one stage for integers and reals alike.
#pragma once
#include "kernel_base.h"

ONE_STAGE(min, min)
ONE_STAGE(max, max)
ONE_STAGE(minmax, minmax)
ONE_STAGE(argmin, argmin)
ONE_STAGE(argmax, argmax)
