// Takes the place of the whole digest: the quantized layers alone, and whether they had byte dot products.
#include "digest.h"
#include "quant/quant.h"

void put(char letter);

void __wrap_digest(const tc_kernels *kernels) {
    const struct tc_quant *quant = tc_quant_for(kernels->target, TC_float32);
    for (const char *letter = quant->can_fuse() ? "FUSED\n" : "PLAIN\n"; *letter; letter++) put(*letter);
    report("", "", 0);  // which starts the hash afresh
    digest_quant(quant, TC_float32);
}
