// Between NumPy's type numbers and the codes of the dtype table.
#pragma once
#include <numpy/ndarraytypes.h>

#include "dtypes.h"

#define TC_DTYPE_NUMBER(name, number, type) NPY_##number,
static inline int tc_type_number_of(int dtype) {
    static const unsigned char numbers[] = {TC_EACH_DTYPE(TC_DTYPE_NUMBER) TC_EACH_COMPLEX_DTYPE(TC_DTYPE_NUMBER)};
    return numbers[dtype];
}

// Returns -1 for a complex type, and for one that the kernels cannot read.
#define TC_DTYPE_CASE(name, number, type) case NPY_##number: return TC_##name;
static inline int tc_code_of(int type_number, npy_intp size) {
    switch (type_number) { TC_EACH_DTYPE(TC_DTYPE_CASE) }
    // Two of int, long and long long have one size, and the table names one of them.
    if (PyTypeNum_ISSIGNED(type_number)) return size == 8 ? TC_int64 : TC_int32;
    if (PyTypeNum_ISUNSIGNED(type_number)) return size == 8 ? TC_uint64 : TC_uint32;
    return -1;
}

static inline int tc_code_of_any(int type_number, npy_intp size) {
    switch (type_number) { TC_EACH_COMPLEX_DTYPE(TC_DTYPE_CASE) }
    return tc_code_of(type_number, size);
}
