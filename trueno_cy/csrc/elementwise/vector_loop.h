// The elementwise loop of bool, and of the reals and integers that fill a lane.
#pragma once
#include "operands.h"
#include TC_MATH_HEADER
#include "../math/flagged.h"

#define WIDTH(kind) (VECTOR_BYTES / SIZE_##kind)
#define LOOP(row, name, ...) LOOP_OF_VECTORS(op_##name, __VA_ARGS__)
