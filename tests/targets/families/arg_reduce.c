// The digests of the search along narrow rows.
#include "../digest.h"
#include "reduce/arg_reduce.h"

void digest_arg_reduce(const struct tc_arg_reduce *kernels, int dtype) {
    const unsigned ones = dtype == TC_uint8 ? 0xFF : 0xFFFF;
    const tc_ranking rankings[] = {{0, 0, ones}, {ones / 2, 0, ones}, {0, 0, 1}, {ones, ones - 1, ones}};
    for (int count = TC_SHORTEST_SEARCH; count < 900; count += 37) {
        fill(inputs[0], dtype, count, count % 2 ? count - 9 : count / 2);
        for (int i = 0; i < 4; i++) absorb_int((int)kernels->find_highest(inputs[0], count * SIZES[dtype], &rankings[i]));
    }
    report("arg_reduce", "all", dtype);
}
