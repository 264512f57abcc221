// A grid-stride walk over broadcast arrays, a pack of the innermost axis at a time.
// `_cuda/walk.py` fills these structs.
#pragma once
#include "dtypes.cuh"

enum Access : int32_t {
    CONSTANT,  // the one value lies in place of `data` and `stride`
    STRIDED,
    PACKED,  // adjacent elements, with every row aligned to a pack
};

struct Operand {
    char *data;
    int64_t stride;  // in bytes, along the innermost axis
    Access access;
    int32_t dtype;
};

template <int OPERANDS, int OUTER_AXES> struct Walk {
    int64_t packs, packs_per_row, row_length, outer_axes;
    Operand operands[OPERANDS];
    struct { int64_t length, strides[OPERANDS]; } outer[OUTER_AXES];  // the fastest first
};

// A kernel reads any dtype that casts safely to its own, and writes the narrow ones that compute in it.
template <class T, class From> constexpr bool can_load =
    is_same<T, bool_t> || (is_same<T, double> && !is_complex<From>) ||
    (sizeof(From) < sizeof(T) && (is_complex<T> || (!is_complex<From> && (is_real<T> || !is_real<From>))));
template <class T, class To> constexpr bool can_store = sizeof(T) == 4 && sizeof(To) < 4 && is_real<T> == is_real<To>;

// All the kernels of a module share these four.
template <class T, int LENGTH> __device__ __noinline__ Pack<T, LENGTH> load_as(const char *from, int dtype) {
    Pack<T, LENGTH> pack = {};
    with_any_dtype(dtype, [&](auto type) {
        if constexpr (can_load<T, decltype(type)>) {
            const auto stored = *(const Pack<decltype(type), LENGTH> *)from;
#pragma unroll
            for (int i = 0; i < LENGTH; i++) pack.at[i] = convert<T>(stored.at[i]);
        }
    });
    return pack;
}

template <class T, int LENGTH> __device__ __noinline__ void store_as(char *to, int dtype, Pack<T, LENGTH> pack) {
    with_dtype(dtype, [&](auto type) {
        if constexpr (can_store<T, decltype(type)>) {
            Pack<decltype(type), LENGTH> stored;
#pragma unroll
            for (int i = 0; i < LENGTH; i++) stored.at[i] = convert<decltype(type)>(pack.at[i]);
            *(decltype(stored) *)to = stored;
        }
    });
}

template <class T, int LENGTH> __device__ __noinline__ Pack<T, LENGTH> gather_as(const char *from, int dtype, int64_t stride, int count) {
    Pack<T, LENGTH> pack;
#pragma unroll
    for (int i = 0; i < LENGTH; i++) pack.at[i] = i == 0 || (stride && i < count) ? load_as<T, 1>(from + i * stride, dtype).at[0] : pack.at[0];
    return pack;
}

template <class T, int LENGTH> __device__ __noinline__ void scatter_as(char *to, int dtype, int64_t stride, int count, Pack<T, LENGTH> pack) {
#pragma unroll
    for (int i = 0; i < LENGTH; i++)
        if (i < count) store_as<T, 1>(to + i * stride, dtype, {pack.at[i]});
}

// One pack of every operand.
template <int LENGTH, int OPERANDS> struct Place {
    const Operand *operands;
    int64_t offsets[OPERANDS];
    int64_t first;  // how many elements of the walk come before it
    int count;      // less than LENGTH at the end of a row

    DEVICE bool is_whole(int index) const { return operands[index].access == PACKED && count == LENGTH; }
    DEVICE char *start(int index) const { return operands[index].data + offsets[index]; }

    template <class T> DEVICE Pack<T, LENGTH> load(int index) const {
        const Operand &operand = operands[index];
        if (is_whole(index)) return *(const Pack<T, LENGTH> *)start(index);
        const bool is_constant = operand.access == CONSTANT;
        Pack<T, LENGTH> pack;
        if (is_constant) memcpy(&pack.at[0], &operand, sizeof(T));
        else pack.at[0] = *(const T *)start(index);
        // Padding with a real element keeps to the paths that the data takes anyway.
#pragma unroll
        for (int i = 1; i < LENGTH; i++)
            pack.at[i] = !is_constant && operand.stride && i < count ? *(const T *)(start(index) + i * operand.stride) : pack.at[0];
        return pack;
    }

    template <class T> DEVICE void store(int index, const Pack<T, LENGTH> &pack) const {
        if (is_whole(index)) {
            *(Pack<T, LENGTH> *)start(index) = pack;
            return;
        }
#pragma unroll
        for (int i = 0; i < LENGTH; i++)
            if (i < count) *(T *)(start(index) + i * operands[index].stride) = pack.at[i];
    }

    template <class T> DEVICE Pack<T, LENGTH> load_converting(int index) const {
        const Operand &operand = operands[index];
        if (operand.dtype == code_of<T>) return load<T>(index);
        if (is_whole(index)) return load_as<T, LENGTH>(start(index), operand.dtype);
        const char *from = operand.access == CONSTANT ? (const char *)&operand : start(index);
        return gather_as<T, LENGTH>(from, operand.dtype, operand.stride, count);
    }

    template <class T> DEVICE void store_converting(int index, const Pack<T, LENGTH> &pack) const {
        const Operand &operand = operands[index];
        if constexpr (sizeof(T) != 4) store<T>(index, pack);
        else if (operand.dtype == code_of<T>) store<T>(index, pack);
        else if (is_whole(index)) store_as<T, LENGTH>(start(index), operand.dtype, pack);
        else scatter_as<T, LENGTH>(start(index), operand.dtype, operand.stride, count, pack);
    }
};

template <int LENGTH, int OPERANDS, int OUTER_AXES, class Body>
DEVICE void for_each_pack(const Walk<OPERANDS, OUTER_AXES> &walk, Body body) {
    const int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t pack = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; pack < walk.packs; pack += threads) {
        uint64_t row = walk.outer_axes ? (uint64_t)pack / walk.packs_per_row : 0;
        const int64_t column = (pack - row * walk.packs_per_row) * LENGTH;
        Place<LENGTH, OPERANDS> place;
        place.operands = walk.operands;
        place.first = row * walk.row_length + column;
        place.count = (int)lesser<int64_t>(LENGTH, walk.row_length - column);
#pragma unroll
        for (int i = 0; i < OPERANDS; i++) place.offsets[i] = column * walk.operands[i].stride;
#pragma unroll 1
        for (int axis = 0; row; axis++) {
            const uint64_t further = axis + 1 < walk.outer_axes ? row / walk.outer[axis].length : 0;
            const int64_t index = row - further * walk.outer[axis].length;
#pragma unroll
            for (int i = 0; i < OPERANDS; i++) place.offsets[i] += index * walk.outer[axis].strides[i];
            row = further;
        }
        body(place);
    }
}

enum { MOST_OUTER_AXES = 31 };
typedef Walk<TC_MAX_INPUTS + 1, MOST_OUTER_AXES> MapWalk;  // operand 0 is the result

template <class Out, int LENGTH> struct Mapped : Pack<Out, LENGTH> {
    template <class Function, class... Packs> DEVICE Mapped(Function function, const Packs &...inputs) {
#pragma unroll
        for (int i = 0; i < LENGTH; i++) this->at[i] = convert<Out>(function(inputs.at[i]...));
    }
};
