// Collects one target's kernels. It holds data only, so it is safe to read on any CPU.
#include "kernels.h"

#define MAP_DTYPES(X) X(float32) X(float64) X(int32) X(uint32) X(int64) X(uint64) X(bool)

#define DECLARE_MAP(dtype) extern const tc_map_kernel TC_NAME(TC_FOR_TARGET(tc_map), dtype)[];
#define LIST_MAP(dtype) [TC_##dtype] = TC_NAME(TC_FOR_TARGET(tc_map), dtype),

MAP_DTYPES(DECLARE_MAP)
extern const tc_movers TC_FOR_TARGET(tc_movers);

const tc_kernels TC_FOR_TARGET(tc_kernels) = {{MAP_DTYPES(LIST_MAP)}, &TC_FOR_TARGET(tc_movers)};
