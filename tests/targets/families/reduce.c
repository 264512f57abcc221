// The digests of the reductions.
#include "../digest.h"
#include "reduce/reduce.h"

enum { SPACING = 1024 };

// One strip of a kernel: down columns in two runs, or along longer rows.
static void run_kernel(const struct tc_reduce *reducers, tc_reduction_kernel reduction_kernel, int dtype, int outputs, int length) {
    static _Alignas(64) char states[2][TC_FIELDS * SPACING], parameters[TC_PARAMETERS * SPACING];
    const int size = SIZES[dtype], along = length > 2 * TC_RUN, stride = (along ? length : outputs) * size;
    tc_strip strip = {0, outputs, length, 1, states[0], parameters, SPACING, length, 0};
    int fields = 0;
    fill(inputs[0], dtype, outputs * length, outputs * length - (along ? 3000 : 20));
    fill(output, dtype, outputs * length, outputs * length);
    for (tc_stage_name name; (name = reduction_kernel(&strip)) != TC_DONE; strip.stage++) {
        const tc_stage *stage = &reducers->stages[name];
        tc_stage_operands operands = {inputs[0], output, stride, stride, outputs, strip.prefix, states[0], parameters, SPACING, 0, 1, 1};
        fields = stage->fields;
        if (along) {
            stage->along(&operands);
            continue;
        }
        operands.count = outputs, operands.rows = strip.prefix < TC_RUN ? strip.prefix : TC_RUN;
        stage->down(&operands);
        if (strip.prefix <= TC_RUN) continue;
        operands.x += TC_RUN * stride, operands.second += TC_RUN * stride, operands.state = states[1];
        operands.rows = strip.prefix - TC_RUN, operands.first_index = TC_RUN;
        stage->down(&operands);
        stage->merge(states[0], states[1], SPACING, outputs, 0);
    }
    for (int field = 0; field < fields; field++) absorb(states[0] + field * SPACING, dtype, outputs);
    absorb(output, dtype, outputs * length);
}

void digest_reduce(const struct tc_reduce *kernels, int dtype) {
    for (const tc_named_kernel *kernel = kernels->reduction_kernels; kernel->name; kernel++) {
        run_kernel(kernels, kernel->run, dtype, 77, 45);
        run_kernel(kernels, kernel->run, dtype, 77, 301);
        run_kernel(kernels, kernel->run, dtype, 2, 6200);
        report("reduce", kernel->name, dtype);
    }
}
