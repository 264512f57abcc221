// Collects one target's kernels. It holds data only, so it is safe to read on any CPU.
#include "kernels.h"

#define SCAN_DTYPES(X) X(float32) X(float64) X(int64)
#define MAPPED_DTYPES(X) SCAN_DTYPES(X) X(int32) X(uint32) X(uint64) X(bool)
#define REDUCED_DTYPES(X) MAPPED_DTYPES(X) X(int8) X(uint8) X(int16) X(uint16)

#define OF(kind, dtype) TC_NAME(TC_FOR_TARGET(kind), dtype)
#define DECLARE(dtype) \
    extern const tc_elementwise_kernel OF(tc_elementwise, dtype)[]; \
    extern const tc_reducers OF(tc_reducers, dtype); \
    extern const tc_scanner OF(tc_scanner, dtype);
#define MAP(dtype) [TC_##dtype] = OF(tc_elementwise, dtype),
#define REDUCERS(dtype) [TC_##dtype] = &OF(tc_reducers, dtype),
#define SCANNER(dtype) [TC_##dtype] = &OF(tc_scanner, dtype),

REDUCED_DTYPES(DECLARE)
extern const tc_copy_kernels TC_FOR_TARGET(tc_copy_kernels);

#define FAMILY(name, dtype) extern const struct tc_##name OF(tc_##name, dtype);
#include "families.inc"
#undef FAMILY

#define FAMILY(name, dtype) .name[TC_##dtype] = &OF(tc_##name, dtype),
const tc_kernels TC_FOR_TARGET(tc_kernels) = {
    {MAPPED_DTYPES(MAP)}, {REDUCED_DTYPES(REDUCERS)}, {SCAN_DTYPES(SCANNER)}, &TC_FOR_TARGET(tc_copy_kernels),
#include "families.inc"
};
