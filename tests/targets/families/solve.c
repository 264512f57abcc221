// The digests of small systems: every method, on stacks that leave lanes to spare.
#include "../digest.h"
#include "solve/solve.h"

void digest_solve(const struct tc_solve *kernels, int dtype) {
    enum { MATRICES = 11, WIDE = 40 };
    for (int method = 0; method < TC_METHODS; method++) {
        for (int n = 1; n <= 9; n += 2) {
            const int count = method == TC_SOLVE_WIDE ? 1 : MATRICES, parts = dtype == TC_float64 ? 1 : 2;
            const int columns = method == TC_SOLVE_WIDE ? WIDE : method == TC_SOLVE ? n / 2 + 1 : n;
            double *const a = (double *)inputs[0];
            fill_signed(inputs[0], TC_float64, count * n * n * parts);
            fill_signed(inputs[1], TC_float64, count * n * columns * parts);
            for (int i = 0; method == TC_CHOLESKY && i < count * n; i++) a[(i * n + i % n) * parts] = 1e9;
            const tc_systems systems = {inputs[0], inputs[1], output, inputs[2], count, n, columns, n == 5, 1e300};
            absorb_int(kernels->methods[method](&systems, scratch));
            absorb(output, TC_float64, count * parts * (method == TC_DET || method == TC_SLOGDET ? 1 : n * columns));
            if (method == TC_SLOGDET) absorb(inputs[2], TC_float64, count);
        }
    }
    report("solve", "all", dtype);
}
