// The elementwise operations: the CPU's bodies, with a thread for a lane.
// The launcher appends a MAP for each group of rows of the operation table that it wants. The rows of
// a group have one signature and share a kernel, since the walk takes longer to compile than most bodies.
// The narrow dtypes have no kernels: those of 32 bits convert them in the load and in the store.
#include "common/math.cuh"
#include "common/walk.cuh"

// A pack of the result is function(a pack of each input).
template <class Out, class... In, class Function> DEVICE void map(const MapWalk &walk, Function function) {
    constexpr int LENGTH = pack_length<Out, In..., int32_t>();
    struct Result : Pack<Out, LENGTH> {
        DEVICE Result(Function function, const Pack<In, LENGTH> &...inputs) { function(*(Pack<Out, LENGTH> *)this, inputs...); }
    };
    for_each_pack<LENGTH>(walk, [&](const auto &place) {
        int index = 0;  // braces evaluate from left to right
        place.template store_converting<Out>(0, Result{function, place.template load_converting<In>(++index)...});
    });
}

template <class Out, int LENGTH, class... Arguments> DEVICE void fill(Pack<Out, LENGTH> &result, const Arguments &...arguments) {
    result = Mapped<Out, LENGTH>(arguments...);
}

#define ROW(number, function) case number: return fill(result, BODY(function, Out), inputs...);

// The types of the arguments follow that of the result.
#define MAP(name, rows, Result, ...)                                                                    \
    extern "C" __global__ void name(const __grid_constant__ MapWalk walk, int64_t row) {                \
        typedef Result Out;                                                                             \
        map<Out, __VA_ARGS__>(walk, [&](auto &result, const auto &...inputs) { switch ((int)row) { default: rows } }); \
    }
