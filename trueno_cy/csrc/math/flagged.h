// Sets the exception flags that a body misses because it selects a special result, where IEEE
// arithmetic would compute it. For the CPU's elementwise kernels alone: see _array/fp_errors.pxd.
#include "common/fp_flags.h"

TC_INLINE void flag_where(vm lanes, int flags) {
    if (RARELY(m_any(lanes))) tc_set_flags(flags);
}

#ifdef V_INFINITY  // the kernels of a floating-point dtype

// The first test is that of the logarithms' own rare path, so compilers make it once.
TC_INLINE vf flag_logarithm(vf x) {
    if (RARELY(!m_all(is_positive_normal(x))) && m_any(v_le(x, K(0)))) {
        flag_where(v_eq(x, K(0)), TC_DIVIDE);
        flag_where(v_lt(x, K(0)), TC_INVALID);
    }
    return x;
}

// For bodies that pass a subnormal argument through exactly. The C library calls that an underflow.
TC_INLINE vf flag_subnormal(vf x) { return flag_where(is_subnormal(x), TC_UNDERFLOW), x; }

TC_INLINE vf flagged_log1p(vf x) { return flag_logarithm(v_add(K(1), x)), op_log1p(flag_subnormal(x)); }
TC_INLINE vf flagged_arccosh(vf x) { return flag_where(v_lt(x, K(1)), TC_INVALID), op_arccosh(x); }
TC_INLINE vf flagged_arctanh(vf x) { return flag_where(v_gt(v_abs(x), K(1)), TC_INVALID), op_arctanh(flag_subnormal(x)); }

// NumPy calls a NaN argument invalid here.
TC_INLINE vf flagged_logaddexp(vf a, vf b) {
    vf result = op_logaddexp(a, b);
    return flag_where(v_isnan(result), TC_INVALID), result;
}

TC_INLINE void flag_remainder(vf a, vf b) { flag_where(m_or(v_isinf(a), v_eq(b, K(0))), TC_INVALID); }
TC_INLINE vf flagged_remainder(vf a, vf b) { return flag_remainder(a, b), op_remainder(a, b); }
TC_INLINE vf flagged_floor_divide(vf a, vf b) { return flag_remainder(a, b), op_floor_divide(a, b); }

TC_INLINE void flag_power(vf x, vf y) {
    if (RARELY(!m_all(m_and(is_positive_normal(x), v_isfinite(y))))) {
        flag_where(m_and(v_eq(x, K(0)), v_lt(y, K(0))), TC_DIVIDE);
        flag_where(m_and(v_lt(x, K(0)), v_ne(v_rint(y), y)), TC_INVALID);
        flag_where(v_isinf(y), TC_OVERFLOW | TC_UNDERFLOW);  // as some of NumPy's loops do
    }
}

TC_INLINE vf flagged_power(vf x, vf y) { return flag_power(x, y), op_power(x, y); }

// The commonest exponents take plain products, which raise their own flags.
TC_INLINE vf flagged_power_uniform(vf x, vf y) {
    if (v_first(y) == 2) return op_power_uniform(x, K(2));
    if (v_first(y) == 3) return op_power_uniform(x, K(3));
    return flag_power(x, y), op_power_uniform(x, y);
}

#define op_log(...) op_log(flag_logarithm(__VA_ARGS__))
#define op_log2(...) op_log2(flag_logarithm(__VA_ARGS__))
#define op_log10(...) op_log10(flag_logarithm(__VA_ARGS__))
#define op_sinh(...) op_sinh(flag_subnormal(__VA_ARGS__))
#define op_log1p flagged_log1p
#define op_arccosh flagged_arccosh
#define op_arctanh flagged_arctanh
#define op_logaddexp flagged_logaddexp
#define op_power flagged_power
#define op_power_uniform flagged_power_uniform

#elif defined(SHORT_BITS)  // those of an integer dtype

TC_INLINE vi flagged_remainder(vi a, vi b) { return flag_where(is_zero(b), TC_DIVIDE), op_remainder(a, b); }

TC_INLINE vi flagged_floor_divide(vi a, vi b) {
    flag_where(is_zero(b), TC_DIVIDE);
    if (TC_SIGNED) flag_where(m_and(i_eq(a, KI(SIGN_BIT)), i_eq(b, ALL_ONES)), TC_OVERFLOW);
    return op_floor_divide(a, b);
}

#endif

#define op_remainder flagged_remainder
#define op_floor_divide flagged_floor_divide
