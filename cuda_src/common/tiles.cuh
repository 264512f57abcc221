// Brings tiles of a compact (items, length, width) array to shared memory and back, in coalesced
// 128-bit accesses. There each thread has one run of up to 32 terms along the middle axis, which it
// can take in the CPU's order however that strides. `_ops/reduce/gpu_tiling.py` fills these structs.
#pragma once
#include "reduce/reduce.h"
#include "one_dtype.cuh"

namespace tc {

struct Tiling {
    int64_t items, length, width;
    // The threads of a block, the last varying fastest. Several items share a block only if all
    // their terms and columns fit in it.
    int64_t block_items, runs, lanes, columns;
    int64_t strips;  // blocks across the width
};

enum { MOST_AXES = 4 };

struct Array {
    char *data;
    int64_t dtype;
    int64_t axes;  // none if it is compact; else they lead through it as if it were
    struct { int64_t length, stride; } along[MOST_AXES];  // the fastest first, in elements
};

// Shared memory for 32 KB of elements. One of padding for each 128 bytes keeps threads that are
// whole runs apart off the same bank.
enum { STAGED = 32768 / sizeof(element), PER_BANK_ROW = 128 / sizeof(element) };
__shared__ element staged_elements[STAGED + STAGED / PER_BANK_ROW];

DEVICE element &staged(unsigned index) { return staged_elements[index + index / PER_BANK_ROW]; }

// Part of an array as lines of adjacent elements, which lie `pitch` apart once staged.
struct Window {
    int64_t first, stride;
    int lines, line_length, pitch;
};

// What a block's threads have in common is kept in shared memory, to spare their registers.
struct Tile {
    int64_t first_item, first_column, first_element, width;
    int items, columns, pitch;  // that it has, and the threads across it
    int chunk_terms;            // that it holds at once
};
__shared__ Tile tile;

// A thread's place in the tile. The whole block makes these together.
struct Seat {
    int item, run, lane, column;
    bool has_output;

    DEVICE Seat(const Tiling &tiling, unsigned number) {
        const unsigned columns = tiling.columns, lanes = tiling.lanes, runs = tiling.runs, strips = tiling.strips;
        if (threadIdx.x == 0) {
            const int64_t first_item = number / strips * tiling.block_items, first_column = number % strips * tiling.columns;
            tile = {first_item, first_column, first_item * tiling.length * tiling.width + first_column, tiling.width,
                    (int)lesser(tiling.block_items, tiling.items - first_item),
                    (int)lesser(tiling.columns, tiling.width - first_column), (int)columns,
                    (int)lesser<int64_t>(TC_RUN * runs * lanes, tiling.length)};
        }
        __syncthreads();
        column = threadIdx.x % columns, lane = threadIdx.x / columns % lanes;
        run = threadIdx.x / (columns * lanes) % runs, item = threadIdx.x / (columns * lanes * runs);
        has_output = item < tile.items && column < tile.columns;
    }

    // Where a term of its output is staged.
    DEVICE int index_of(int term) const { return (item * tile.chunk_terms + term) * tile.pitch + column; }
};

// The `terms` terms from `first_term` on, of all the tile's outputs.
DEVICE Window window_of(int64_t first_term, int terms) {
    const int64_t first = tile.first_element + first_term * tile.width;
    if (tile.pitch < tile.width) return {first, tile.width, terms, tile.columns, tile.pitch};
    return {first, 0, 1, tile.items * terms * tile.columns, 0};
}

// The part of a window that a thread moves in one access.
template <class T> struct Piece {
    static constexpr int LENGTH = pack_length<T, element>();
    typedef Pack<T, LENGTH> Whole;
    T *at;
    int index, count;  // `count` is not positive beyond the window

    static DEVICE int in_line(const Window &window) { return (window.line_length + LENGTH - 1) / LENGTH; }
    DEVICE Piece() {}
    DEVICE Piece(char *data, const Window &window, unsigned number) {
        const int line = window.lines > 1 ? number / in_line(window) : 0, column = (number - line * in_line(window)) * LENGTH;
        at = (T *)data + window.first + line * window.stride + column;
        index = line * window.pitch + column, count = line < window.lines ? window.line_length - column : 0;
    }
    DEVICE bool is_whole() const { return count >= LENGTH && (uintptr_t)at % sizeof(Whole) == 0; }
};

template <class T> DEVICE void stage_from(char *data, const Window &window, int start) {
    typedef Piece<T> Part;
    constexpr int IN_FLIGHT = 4;  // loads that a thread starts before it waits for one
#pragma unroll 1
    for (int first = threadIdx.x; first < window.lines * Part::in_line(window); first += IN_FLIGHT * blockDim.x) {
        Part pieces[IN_FLIGHT];
        typename Part::Whole packs[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            const Part piece = pieces[k] = Part(data, window, first + k * blockDim.x);
            if (piece.is_whole()) packs[k] = *(const typename Part::Whole *)piece.at;
            else
#pragma unroll
                for (int i = 0; i < Part::LENGTH; i++) packs[k].at[i] = i < piece.count ? piece.at[i] : T();
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
            for (int i = 0; i < Part::LENGTH; i++)
                if (i < pieces[k].count) staged(start + pieces[k].index + i) = convert<element>(packs[k].at[i]);
    }
}

TC_OUTLINE int64_t offset_in(const Array &array, uint64_t index) {
    int64_t offset = 0;
#pragma unroll 1
    for (int axis = 0; index; axis++) {
        const uint64_t further = axis + 1 < array.axes ? index / array.along[axis].length : 0;
        offset += (int64_t)(index - further * array.along[axis].length) * array.along[axis].stride, index = further;
    }
    return offset;
}

// An array with gaps or repeats is read where it lies, an element at a time.
template <class T> DEVICE void gather_from(const Array &array, const Window &window, int start) {
#pragma unroll 1
    for (int number = threadIdx.x; number < window.lines * window.line_length; number += blockDim.x) {
        const int line = number / window.line_length, column = number - line * window.line_length;
        staged(start + line * window.pitch + column) = convert<element>(((const T *)array.data)[offset_in(array, window.first + line * window.stride + column)]);
    }
}

// The whole block calls these two. `start` is where in shared memory the window goes.
// Reading every dtype and layout is slow to compile, so the launcher defines CONVERTS only where it must.
TC_OUTLINE void stage(const Array &array, int64_t first_term, int terms, int start) {
    const Window window = window_of(first_term, terms);
    __syncthreads();
#ifdef CONVERTS
    with_dtype(array.dtype, [&](auto type) {
        if (array.axes) gather_from<decltype(type)>(array, window, start);
        else stage_from<decltype(type)>(array.data, window, start);
    });
#else
    stage_from<element>(array.data, window, start);
#endif
    __syncthreads();
}

TC_OUTLINE void unstage(char *data, int64_t first_term, int terms) {
    typedef Piece<element> Part;
    const Window window = window_of(first_term, terms);
    __syncthreads();
    for (int number = threadIdx.x; number < window.lines * Part::in_line(window); number += blockDim.x) {
        const Part piece(data, window, number);
        Part::Whole pack;
#pragma unroll
        for (int i = 0; i < Part::LENGTH; i++) pack.at[i] = i < piece.count ? staged(piece.index + i) : 0;
        if (piece.is_whole()) *(Part::Whole *)piece.at = pack;
        else
#pragma unroll
            for (int i = 0; i < Part::LENGTH; i++)
                if (i < piece.count) piece.at[i] = pack.at[i];
    }
}

}  // namespace tc
