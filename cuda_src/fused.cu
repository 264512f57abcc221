// Fused passes. The launcher appends one KERNEL with a PASS for each shape, whose statements are those
// defined here. They hold only names of operations and dtypes, and numbers of slots; constants are
// operands like any other.
#include "common/math.cuh"
#include "common/walk.cuh"

// An axis that is rolled. Of each `period` elements of the walk, the first `wrapping` come from the far end.
struct Shift { int64_t period, wrapping, wrapped_offset, offset; };

template <int OPERANDS, int OUTER_AXES, int SHIFTS> struct Pass {
    Walk<OPERANDS, OUTER_AXES> walk;
    Shift shifts[SHIFTS];
};
template <int OPERANDS, int OUTER_AXES> struct Pass<OPERANDS, OUTER_AXES, 0> { Walk<OPERANDS, OUTER_AXES> walk; };

template <class T, int AXES, int LENGTH, int OPERANDS>
DEVICE Pack<T, LENGTH> load_rolled(const Place<LENGTH, OPERANDS> &place, int index, const Shift *shifts) {
    int64_t offsets[LENGTH] = {};
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        const Shift &shift = shifts[axis];
        int64_t phase = (uint64_t)place.first % shift.period;
#pragma unroll
        for (int i = 0; i < LENGTH; i++, phase = phase + 1 < shift.period ? phase + 1 : 0)
            offsets[i] += phase < shift.wrapping ? shift.wrapped_offset : shift.offset;
    }
    Pack<T, LENGTH> pack;
#pragma unroll
    for (int i = 0; i < LENGTH; i++)
        pack.at[i] = i == 0 || i < place.count ? *(const T *)(place.start(index) + i * place.operands[index].stride + offsets[i]) : pack.at[0];
    return pack;
}

#define KERNEL(...) extern "C" __global__ void fused(__VA_ARGS__)
#define PARAMETER(name, operands, outer_axes, shifts) const __grid_constant__ Pass<operands, outer_axes, shifts> name

#define PASS(name, length, statements)                                                             \
    {                                                                                              \
        constexpr int LENGTH = length;                                                             \
        const auto &pass = name;                                                                   \
        for_each_pack<LENGTH>(pass.walk, [&](const auto &place) { statements });                   \
    }

#define LOAD(value, type, operand) const auto value = place.template load<type>(operand);
#define ROLL(value, type, operand, first, axes) const auto value = load_rolled<type, axes>(place, operand, pass.shifts + first);
#define STEP(value, type, function, ...) const Mapped<type, LENGTH> value(BODY(function, type), __VA_ARGS__);
#define CAST(value, type, from) const Mapped<type, LENGTH> value([](auto x) { return x; }, from);
#define STORE(value, type, operand) place.template store<type>(operand, value);
