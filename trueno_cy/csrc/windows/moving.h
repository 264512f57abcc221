// Statistics of moving windows, with a lane for each series and a row for each step of time.
//
// Time is cut into chunks. A window that ends in a chunk is a prefix of that chunk, some whole chunks
// before it (its core), and a suffix of what comes before those (its head). The summaries of the three
// are merged and nothing is ever subtracted, so an element counts only while it is in the window.
// This is the method of van Herk, Gil and Werman. NaN is a missing element.
#pragma once
#include "common/kernels.h"

enum { TC_MOVING_SUM, TC_MOVING_MEAN, TC_MOVING_VAR, TC_MOVING_STD, TC_MOVING_MIN, TC_MOVING_MAX };
enum { TC_LONGEST_CHUNK = 128, TC_SUMMARY_FIELDS = 4 };

// Arrays of summaries have field f of lane i in element i of the array at f * spacing.
// Every row may be read and written up to a multiple of 64 bytes.
typedef struct {
    int statistic;
    double min_count, ddof;
    ptrdiff_t chunk;  // rows
    ptrdiff_t extra;  // what the window's length exceeds a multiple of `chunk` by
    ptrdiff_t chunks;
    ptrdiff_t bytes, stride;  // of a row
    const char *body;         // chunks * chunk rows
    char *head;               // `extra` rows more, from one window earlier on; the results replace them
    const char *cores;        // NULL if the window is one chunk; else `chunks` must be 1
    ptrdiff_t spacing;
} tc_moving_tile;

struct tc_moving {
    void (*slide)(const tc_moving_tile *tile);
    // The summary of the first chunk of the body.
    void (*summarise)(const tc_moving_tile *tile, char *summaries);
    // `later` may lie further on in `into`.
    void (*merge)(int statistic, char *into, const char *later, ptrdiff_t spacing, ptrdiff_t bytes);
    // Both sides of `from` must be at least 64 bytes long. Strides are in bytes.
    void (*transpose)(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns);
    void (*scale)(char *elements, ptrdiff_t bytes, double factor);
};
TC_ACCESSOR(moving);
