// A grid-stride walk over broadcast arrays, a pack of the innermost axis at a time.
// `_cuda/walk.py` fills these structs; every field has 8 bytes.
#pragma once
#include "dtypes.cuh"

enum Access : int64_t {
    CONSTANT,  // `data` holds the bits of the one value
    STRIDED,
    PACKED,  // adjacent elements, with every row aligned to a pack
};

struct Operand {
    char *data;
    Access access;
    int64_t stride;  // in bytes, along the innermost axis
};

template <int OPERANDS, int OUTER_AXES> struct Walk {
    int64_t packs, packs_per_row, row_length, outer_axes;
    Operand operands[OPERANDS];
    struct { int64_t length, strides[OPERANDS]; } outer[OUTER_AXES];  // the fastest first
};

// One pack of every operand.
template <int LENGTH, int OPERANDS> struct Place {
    const Operand *operands;
    int64_t offsets[OPERANDS];
    int count;  // less than LENGTH at the end of a row

    template <class T> DEVICE Pack<T, LENGTH> load(int index) const {
        const Operand operand = operands[index];
        const char *from = operand.data + offsets[index];
        if (operand.access == PACKED && count == LENGTH) return *(const Pack<T, LENGTH> *)from;
        Pack<T, LENGTH> pack;
        if (operand.access == CONSTANT) memcpy(&pack.at[0], &operand.data, sizeof(T));
        else pack.at[0] = *(const T *)from;
        // Padding with a real element keeps to the paths that the data takes anyway.
#pragma unroll
        for (int i = 1; i < LENGTH; i++)
            pack.at[i] = operand.stride && i < count ? *(const T *)(from + i * operand.stride) : pack.at[0];
        return pack;
    }

    template <class T> DEVICE void store(int index, const Pack<T, LENGTH> &pack) const {
        const Operand operand = operands[index];
        char *to = operand.data + offsets[index];
        if (operand.access == PACKED && count == LENGTH) {
            *(Pack<T, LENGTH> *)to = pack;
            return;
        }
#pragma unroll
        for (int i = 0; i < LENGTH; i++)
            if (i < count) *(T *)(to + i * operand.stride) = pack.at[i];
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

// result = function(inputs...), element by element.
template <class Out, class... In, class Function> DEVICE void map(const MapWalk &walk, Function function) {
    constexpr int LENGTH = pack_length<Out, In...>();
    for_each_pack<LENGTH>(walk, [&](const auto &place) {
        int index = 0;  // braces evaluate from left to right
        place.template store<Out>(0, Mapped<Out, LENGTH>{function, place.template load<In>(++index)...});
    });
}
