// The CPU's stages and reduction kernels, for a thread that runs the kernel of one output.
#pragma once
#include "reduce/reduce.h"
#include "one_dtype.cuh"

namespace tc {

#include "reduce/state.h"
#include TC_STAGES_HEADER

// A vector has one element, so no part of one is ever spliced in.
#define ELEMENTS 1
TC_INLINE vf splice(ptrdiff_t count, vf yes, vf no) { return count ? yes : no; }
#include "reduce/kernel_base.h"
#include TC_KERNELS_HEADER

#define DEFINE_STAGE(name, fields, parameters, second)                                              \
    struct name##_stage {                                                                           \
        enum { NAME = TC_STAGE_##name, FIELDS = fields, SECOND = second };                          \
        static DEVICE state start() { return name##_start(); }                                     \
        static DEVICE state step(state s, item *it) { return name##_step(s, it); }                 \
        static DEVICE state merge(state s, state later, word offset = 0) { return name##_merge(s, later, KI(offset)); } \
    };
EACH_STAGE(DEFINE_STAGE)

template <class T> DEVICE vf as_lane(T x) { return v_load(&x); }

template <class Stage, class Function> DEVICE state each_field(state s, Function function) {
    auto of = [&](vf x) { return as_lane(function(x.part[0])); };
    return state_of(of(s.a), Stage::FIELDS > 1 ? of(s.b) : s.b, Stage::FIELDS > 2 ? of(s.c) : s.c);
}

struct Outputs {
    struct Field { char *data; int64_t dtype; } fields[2];  // either may be null
    int *degenerate;                                        // or null
    double ddof;
};

// How far the kernel of one output has come.
struct Progress {
    real fields[TC_FIELDS], parameters[TC_PARAMETERS];
    int64_t prefix;
    int stage, next_stage, degenerate;

    template <class ReductionKernel> DEVICE void advance(ReductionKernel reduction_kernel, int64_t length, double ddof) {
        tc_strip one = {stage, 1, length, ddof, (char *)fields, (char *)parameters, sizeof(real), prefix, degenerate};
        next_stage = reduction_kernel(&one);
        stage = one.stage + 1, prefix = one.prefix, degenerate = one.degenerate;
    }

    DEVICE item first_item() const {
        item it;
#pragma unroll
        for (int i = 0; i < TC_PARAMETERS; i++) it.parameter[i] = as_lane(parameters[i]);
        return it;
    }

    template <class Stage> DEVICE void keep(state s) {
        v_store(&fields[0], s.a);
        if (Stage::FIELDS > 1) v_store(&fields[1], s.b);
        if (Stage::FIELDS > 2) v_store(&fields[2], s.c);
    }

    template <bool IS_SEARCH> DEVICE void write_out(const Outputs &outputs, int64_t output) const {
        write_field<element>(outputs.fields[0], output, fields[0]);
        if (IS_SEARCH) write_field<word>(outputs.fields[1], output, fields[1]);
        else write_field<element>(outputs.fields[1], output, fields[1]);
        if (outputs.degenerate && degenerate) *outputs.degenerate = 1;
    }

    // One copy serves all the kernels of a module.
    template <class Value> static __device__ __noinline__ void write_field(Outputs::Field to, int64_t output, real field) {
        Value value;
        memcpy(&value, &field, sizeof value);
        if (to.data) with_dtype(to.dtype, [&](auto type) { ((decltype(type) *)to.data)[output] = convert<decltype(type)>(value); });
    }
};
static_assert(sizeof(Progress) <= 96, "the launcher leaves this much room for each output");

}  // namespace tc
