// The digests of short sums and cross products: adjacent, strided and repeated factors, with lanes to spare.
#include "../digest.h"
#include "einsum/einsum.h"

void digest_einsum(const struct tc_einsum *kernels, int dtype) {
    enum { OUTPUTS = 37, MOST_TERMS = 41 };
    const int part = dtype == TC_complex64 ? TC_float32 : dtype == TC_complex128 ? TC_float64 : dtype;
    const int size = SIZES[part] << (part != dtype), parts = size / SIZES[part];
    ptrdiff_t offsets[3 * MOST_TERMS];
    for (int i = 0; i < 3; i++) fill_signed(inputs[i], part, OUTPUTS * MOST_TERMS * parts);
    for (int terms = 1; terms <= MOST_TERMS; terms += 2 + terms / 4) {
        for (int operands = 1; operands <= 3; operands++) {
            tc_products products = {{inputs[0], inputs[1], inputs[2]}, {terms * size, operands == 2 ? terms * size : size, 0},
                                    OUTPUTS, offsets, terms, operands, 1};
            products.data[operands] = output, products.steps[operands] = size;
            for (int i = 0; i < terms * operands; i++) offsets[i] = i / operands * size;
            kernels->sum(&products);
            absorb(output, part, OUTPUTS * parts);
        }
    }
    if (kernels->cross) {
        const ptrdiff_t components[] = {size, OUTPUTS * size, size};
        kernels->cross(&(tc_products){{inputs[0], inputs[1], output}, {3 * size, size, 3 * size}, OUTPUTS, components});
        absorb(output, dtype, 3 * OUTPUTS);
    }
    report("einsum", "all", dtype);
}
