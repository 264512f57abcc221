// A matrix of any dtype and strides, as `_cuda/matrices.py` describes it. Every field has 8 bytes.
#pragma once
#include "dtypes.cuh"

struct AnyMatrix {
    const char *data;
    int64_t dtype, rows, columns, row_stride, stride;

    template <class T> DEVICE T at(int64_t row, int64_t column) const {
        const char *from = data + row * row_stride + column * stride;
        T value = T();
        with_dtype((int)dtype, [&](auto stored) { value = convert<T>(*(const decltype(stored) *)from); });
        return value;
    }
};
