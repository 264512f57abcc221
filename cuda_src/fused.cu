// A fused pass. The launcher appends one PASS, whose statements are those defined here. They hold
// only names of operations and dtypes, and numbers of slots; constants are operands like any other.
#include "common/math.cuh"
#include "common/walk.cuh"

#define PASS(operands, outer_axes, length, statements)                                             \
    extern "C" __global__ void fused(const __grid_constant__ Walk<operands, outer_axes> walk) {    \
        constexpr int LENGTH = length;                                                             \
        for_each_pack<LENGTH>(walk, [&](const Place<LENGTH, operands> &place) { statements });     \
    }

#define LOAD(value, type, operand) const auto value = place.load<type>(operand);
#define STEP(value, type, name, dtype, ...) const Mapped<type, LENGTH> value(BODY(name, dtype, type), __VA_ARGS__);
#define CAST(value, type, from) const Mapped<type, LENGTH> value([](auto x) { return x; }, from);
#define STORE(value, type, operand) place.store<type>(operand, value);
