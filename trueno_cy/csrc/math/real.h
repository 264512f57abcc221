// Every floating-point operation, for the width and target being compiled.
//
// A lane's result never depends on its neighbours: where a branch skips work that no lane needs,
// the longer path gives the other lanes the same bits. `_ops/elementwise/table.py` has each function's error bound.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include "../simd/simd.h"

#include "constants.h"
#include "basics.h"
#include "wide.h"

#include "arithmetic.h"
#include "exp.h"
#include "log.h"
#include "roots.h"
#include "power.h"
#include "large_angle.h"
#include "trig.h"
#include "inverse_trig.h"
#include "hyperbolic.h"
#include "erf.h"
#include "activations.h"
