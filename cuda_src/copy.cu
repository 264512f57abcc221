// Copies between any two layouts and dtypes. The launcher appends a COPY for each kernel it wants.
#include "common/walk.cuh"

template <class From, class To> DEVICE void copy(const MapWalk &walk) {
    constexpr int LENGTH = pack_length<From, To>();
    for_each_pack<LENGTH>(walk, [&](const auto &place) {
        place.template store<To>(0, Mapped<To, LENGTH>([](From x) { return x; }, place.template load<From>(1)));
    });
}

#define COPY(from, to) \
    extern "C" __global__ void copy_##from##_to_##to(const __grid_constant__ MapWalk walk) { copy<from##_t, to##_t>(walk); }
