// The accessor of TC_FAMILY, whose targets and dtypes TC_INSTANCES lists. Compiled with baseline flags.
#include "kernels.h"

#define FAMILY TC_NAME(tc, TC_FAMILY)

#define INSTANCE(index, target, dtype) extern const struct FAMILY TC_NAME(FAMILY, target##_##dtype);
TC_INSTANCES
#undef INSTANCE

#define INSTANCE(index, target, dtype) [index][TC_##dtype] = &TC_NAME(FAMILY, target##_##dtype),
static const struct FAMILY *const instances[][TC_DTYPES] = {TC_INSTANCES};

TC_ACCESSOR(TC_FAMILY) { return instances[target][dtype]; }
