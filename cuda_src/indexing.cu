// `take` and `arange`, which need to know an element's place.
#include "common/walk.cuh"

// The walk leads through the source as if every index were 0. No index can reach outside it.
template <class T> DEVICE void take(const MapWalk &walk, int64_t length, int64_t stride, bool clips) {
    constexpr int LENGTH = pack_length<T, int64_t>();
    for_each_pack<LENGTH>(walk, [&](const auto &place) {
        const auto indices = place.template load_converting<int64_t>(2);
        Pack<T, LENGTH> taken = {};
#pragma unroll
        for (int i = 0; i < LENGTH; i++) {
            int64_t index = indices.at[i];
            if (index < 0 || index >= length) index = clips ? (index < 0 ? 0 : length - 1) : (index % length + length) % length;
            if (i < place.count) taken.at[i] = *(const T *)(place.start(1) + i * walk.operands[1].stride + index * stride);
        }
        place.store(0, taken);
    });
}

#define TAKE(size, T)                                                                                                     \
    extern "C" __global__ void take_##size(const __grid_constant__ MapWalk walk, int64_t length, int64_t stride, int64_t clips) { \
        take<T>(walk, length, stride, clips);                                                                             \
    }
TAKE(1, uint8_t) TAKE(2, uint16_t) TAKE(4, uint32_t) TAKE(8, uint64_t) TAKE(16, complex128_t)

// The constant operands are the first two elements. Integers compute in `Number`, which wraps.
template <class T, class Number> DEVICE void count(const MapWalk &walk) {
    constexpr int LENGTH = pack_length<T>();
    for_each_pack<LENGTH>(walk, [&](const auto &place) {
        const Number first = place.template load<T>(1).at[0], second = place.template load<T>(2).at[0];
        Pack<T, LENGTH> pack;
#pragma unroll
        for (int i = 0; i < LENGTH; i++) {
            const int64_t index = place.first + i;
            pack.at[i] = index == 0 ? first : index == 1 ? second : first + (Number)index * (second - first);
        }
        place.store_converting(0, pack);
    });
}

#define COUNT(dtype, Number) \
    extern "C" __global__ void count_##dtype(const __grid_constant__ MapWalk walk) { count<dtype##_t, Number>(walk); }
COUNT(float32, float) COUNT(float64, double) COUNT(int32, uint32_t) COUNT(int64, uint64_t)
