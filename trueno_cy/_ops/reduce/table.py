"""The table of reductions, and which kernel serves which dtype."""

import functools
from typing import Any, Literal, NamedTuple

import numpy as np

from trueno_cy._array.dtypes import COMPLEX_DTYPES, DTYPES
from trueno_cy._dispatch.validation import is_numeric
from trueno_cy._ops.reduce.driver import Form, ReductionKernel

DType = np.dtype[Any]


class Reducer(NamedTuple):
    """One reduction. Its kernel, in `csrc/reduce`, is `<name>_kernel`."""

    name: str
    # total: integers widen to 64 bits.  order: the dtype stays.  truth: bool.
    # statistic: integers give float64.  score: the same, for a function that NumPy lacks.
    dtypes: Literal["total", "order", "truth", "statistic", "score"]
    cost: float  # rough ns per 4 bytes on one AVX2 core; decides when threads pay
    of_nothing: float | None  # the result over no elements; None is an error
    form: Form = Form.VALUE
    flops: tuple[int, int] = (1, 1)  # per element, in 32 and 64 bits
    join: str | None = None  # the elementwise function that adds an `initial` value
    selected_as: str | None = None  # the row that serves a `where`, by taking the rest for NaN
    # Whether the parts of complex numbers are reduced each on their own, or as one set of reals.
    on_complex: Literal["apart", "together"] | None = None

    @property
    def has_numpy_func(self) -> bool:
        """Whether NumPy has a function to fall back on."""
        return self.dtypes != "score"

    @property
    def skips_nan(self) -> bool:
        return self.name.startswith("nan")

    @property
    def fails_without_numbers(self) -> bool:
        """Whether nothing but NaN is an error, which only the run can find."""
        return self.skips_nan and self.form == Form.INDEX

    @property
    def may_warn(self) -> bool:
        """Whether NumPy's function may, of an error or of a slice that is all NaN."""
        return self.dtypes not in ("order", "truth") or (self.skips_nan and self.form == Form.VALUE)


_NAN = float("nan")

REDUCERS = {
    row.name: row
    for row in (
        Reducer("sum", "total", 0.06, 0, join="add", on_complex="apart"),
        Reducer("nansum", "total", 0.1, 0, join="add"),
        Reducer("prod", "total", 0.2, 1, join="multiply"),
        Reducer("dot", "order", 0.12, 0, Form.INNER),
        Reducer("min", "order", 0.07, None, join="minimum"),
        Reducer("max", "order", 0.07, None, join="maximum"),
        Reducer("nanmin", "order", 0.07, None, join="fmin"),
        Reducer("nanmax", "order", 0.07, None, join="fmax"),
        Reducer("minmax", "order", 0.1, None, Form.PAIR, flops=(2, 2)),
        Reducer("argmin", "order", 0.1, None, Form.INDEX),
        Reducer("argmax", "order", 0.1, None, Form.INDEX),
        Reducer("nanargmin", "order", 0.1, None, Form.INDEX),
        Reducer("nanargmax", "order", 0.1, None, Form.INDEX),
        Reducer("any", "truth", 0.06, False),
        Reducer("all", "truth", 0.1, True),
        Reducer("mean", "statistic", 0.06, _NAN, selected_as="nanmean", on_complex="apart"),
        Reducer("nanmean", "statistic", 0.1, _NAN),
        Reducer("var", "statistic", 0.1, _NAN, flops=(4, 4), selected_as="nanvar"),
        Reducer("std", "statistic", 0.1, _NAN, flops=(4, 4), selected_as="nanstd"),
        Reducer("nanvar", "statistic", 0.15, _NAN, flops=(4, 4)),
        Reducer("nanstd", "statistic", 0.15, _NAN, flops=(4, 4)),
        Reducer("norm_1", "statistic", 0.07, 0),
        Reducer("norm_2", "statistic", 0.07, 0, flops=(2, 2), on_complex="together"),
        Reducer("norm_inf", "statistic", 0.07, 0),
        Reducer("logsumexp", "score", 0.4, -float("inf"), flops=(23, 33)),
        Reducer("softmax", "score", 0.5, _NAN, Form.MAPPED, flops=(24, 34)),
        Reducer("log_softmax", "score", 0.5, _NAN, Form.MAPPED, flops=(25, 35)),
        Reducer("zscore", "score", 0.3, _NAN, Form.MAPPED, flops=(6, 6)),
        Reducer("nanzscore", "score", 0.35, _NAN, Form.MAPPED),
        Reducer("normalize_1", "score", 0.2, _NAN, Form.MAPPED),
        Reducer("normalize_2", "score", 0.2, _NAN, Form.MAPPED, flops=(3, 3)),
        Reducer("normalize_inf", "score", 0.2, _NAN, Form.MAPPED),
        Reducer("minmax_normalize", "score", 0.25, _NAN, Form.MAPPED, flops=(4, 4)),
    )
}

_BOOL, _INT32, _INT64, _UINT64, _FLOAT32, _FLOAT64 = map(
    np.dtype, ("bool", "int32", "int64", "uint64", "float32", "float64")
)
_PACKED = ("min", "max", "nanmin", "nanmax", "minmax")  # narrow integers keep their width
_NAN_WITHOUT_FREEDOM = ("nanvar", "nanstd")  # unlike `var` and `std`, even of integers
_ON_BOOLS = {
    "min": ("all", _BOOL),
    "max": ("any", _BOOL),
    "argmin": ("first_false", _INT32),
    "argmax": ("first_true", _INT32),
}


def _kernel_and_result(reducer: Reducer, dtype: DType) -> tuple[DType, DType]:
    if reducer.dtypes == "truth":
        return _BOOL, _BOOL
    if dtype == np.float16:
        return _FLOAT32, dtype
    if dtype.kind == "f":
        return dtype, dtype
    if reducer.dtypes == "total":
        return (_UINT64, _UINT64) if dtype.kind == "u" else (_INT64, _INT64)
    if reducer.dtypes == "order":
        widens = dtype.itemsize < 4 and not (dtype.kind in "iu" and reducer.name in _PACKED)
        return _INT32 if widens else dtype, dtype
    return _FLOAT64, _FLOAT64


def dtypes_of(reducer: Reducer) -> tuple[str, ...]:
    """Return the dtypes that its kernel reads with no conversion."""
    reals = tuple(x.name for x in DTYPES if _kernel_and_result(reducer, x)[0] == x)
    reads_complex = reducer.on_complex or reducer.form == Form.INNER
    return reals + tuple(x.name for x in COMPLEX_DTYPES if reads_complex)


@functools.lru_cache(maxsize=1024, typed=True)  # longdouble may equal float64
def kernel_for(
    reducer: Reducer, dtype: DType, wide_indices: bool = False
) -> ReductionKernel | None:
    """Return the kernel for elements of `dtype`, or None if NumPy must do the work."""
    if not is_numeric(dtype):
        return None
    kernel, result = _kernel_and_result(reducer, np.dtype(dtype.char))
    keeps_name = dtype.kind == "f" or reducer.name in _NAN_WITHOUT_FREEDOM
    name = reducer.name if keeps_name else reducer.name.removeprefix("nan")
    if dtype == _BOOL and name in _ON_BOOLS:
        name, kernel = _ON_BOOLS[name]
    if reducer.form == Form.INDEX:
        result = np.dtype(np.intp)
        if wide_indices and kernel.itemsize < 8:
            kernel = _FLOAT64 if kernel.kind == "f" else _INT64
    return ReductionKernel(name, reducer.form, kernel, result, reducer.cost)
