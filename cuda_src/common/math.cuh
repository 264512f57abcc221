// The CPU's math for CUDA kernels, with one namespace for each dtype: tc_float32::op_exp and so on.
// Compile with --fmad=false, and the results have the CPU's bits.
#pragma once
#include "dtypes.cuh"

#define TC_TARGET_cuda
#define TC_EVERY_DTYPE

#define TC_BITS 32
namespace tc_float32 {
#include "math/real.h"
#include "math/complex.h"
}
namespace tc_bool {
#include "math/boolean.h"
}
#define TC_SIGNED 1
namespace tc_int32 {
#include "math/integer.h"
}
#undef TC_SIGNED
#define TC_SIGNED 0
namespace tc_uint32 {
#include "math/integer.h"
}
#undef TC_SIGNED
#undef TC_BITS

#define TC_BITS 64
namespace tc_float64 {
#include "math/real.h"
#include "math/complex.h"
}
#define TC_SIGNED 1
namespace tc_int64 {
#include "math/integer.h"
}
#undef TC_SIGNED
#define TC_SIGNED 0
namespace tc_uint64 {
#include "math/integer.h"
}
#undef TC_SIGNED
#undef TC_BITS

// An element as an argument of a body, which takes a vector of numbers or of truths.
template <class Number> struct Lane {
    Number value;
    template <class Vector> DEVICE operator Vector() const {
        Vector vector;
        if constexpr (is_complex<Number>) vector.re.part[0] = value.re, vector.im.part[0] = value.im;
        else vector.part[0] = value;
        return vector;
    }
};

template <class T> DEVICE auto lane(T x) { return Lane<decltype(number_of(x))>{number_of(x)}; }

// A body's result as an element. The bodies for bools work on every byte of a lane.
template <class Out, class Vector> DEVICE Out element_of(Vector vector) {
    if constexpr (is_same<Out, bool_t>) return convert<Out>((uint8_t)vector.part[0]);
    else if constexpr (is_complex<Out>) return {vector.re.part[0], vector.im.part[0]};
    else return convert<Out>(vector.part[0]);
}

// An operation of the table as a function of elements.
#define BODY(function, Out) [](auto... x) { return element_of<Out>(function(lane(x)...)); }
