// Collects one target's shared kernels. It holds data only, so it is safe to read on any CPU.
#include "kernels.h"

extern const tc_copy_kernels TC_FOR_TARGET(tc_copy_kernels);

#define INSTANCE(index, target, dtype) extern const tc_elementwise_kernel tc_elementwise_##target##_##dtype[];
TC_INSTANCES
#undef INSTANCE

#define INSTANCE(index, target, dtype) [TC_##dtype] = tc_elementwise_##target##_##dtype,
const tc_kernels TC_FOR_TARGET(tc_kernels) = {{TC_INSTANCES}, &TC_FOR_TARGET(tc_copy_kernels), TC_TARGET_INDEX};
