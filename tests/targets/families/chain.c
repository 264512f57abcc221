// The digests of chains: every link, with a vector and with one number, at lengths that end either loop.
#include "../digest.h"
#include "chain/chain.h"

void digest_chain(const struct tc_chain *kernels, int dtype) {
    char *const slots[] = {inputs[0], inputs[1], inputs[2], output};
    for (int code = TC_LOAD; code < TC_END; code++) {
        const int count = 200 + 5 * code;
        const tc_link links[] = {{TC_LOAD, 0}, {code, 1, 2}, {TC_STORE, 3}, {TC_END}};
        for (int i = 0; i < 3; i++) fill(inputs[i], dtype, count, count / 2);
        kernels->run(links, slots, count);
        absorb(output, dtype, count);
    }
    report("chain", "all", dtype);
}
