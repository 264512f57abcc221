"""The one list of public reductions that drives every test here."""

import functools
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import scipy.special

import trueno_cy as tc

FLOATS = [np.dtype("float32"), np.dtype("float64")]
INTEGERS = [np.dtype(name) for name in ("int32", "uint32", "int64", "uint64", "bool")]


class Function(NamedTuple):
    """A public function, with the keywords that select one row of the library's table."""

    name: str
    public: Callable
    counterpart: Callable  # NumPy's or SciPy's
    form: str = "value"  # or "index", "pair", "mapped", "running", "inner"
    most_axes: int = 64
    keywords: tuple = ()

    def __str__(self):
        return self.name

    def __call__(self, x, axis, **keywords):
        return self._apply(self.public, x, axis, keywords)

    def reference(self, x, axis, **keywords):
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return self._apply(self.counterpart, x, axis, keywords)

    def _apply(self, function, x, axis, keywords):
        if self.form == "inner":
            return function(x, x[::-1], **keywords)
        return function(x, axis=axis, **dict(self.keywords), **keywords)

    def takes(self, ndim, axis):
        """Whether a kernel runs this call."""
        if self.form == "inner":
            return ndim == 1
        if axis is None:
            return ndim <= self.most_axes or not self.keywords
        return np.size(axis) <= self.most_axes

    @property
    def keeps_shape(self):
        return self.form in ("mapped", "running")

    @property
    def has_out(self):
        return self.form != "pair" and self.public is not tc.linalg.norm

    @property
    def in_numpy(self):
        return self.form != "mapped" and self.name != "logsumexp"


def _in_floats(formula):
    """Give a formula our dtypes, float64 for integers, and let it take empty arrays."""

    def counterpart(x, axis, **keywords):
        x = np.asarray(x)
        result = np.empty_like(x, x.dtype.char if x.dtype.kind == "f" else np.float64)
        np.empty(x.shape, bool).any(() if axis is None else axis)  # NumPy's errors for the axis
        if x.size:
            result[...] = formula(x.astype(np.float64), axis, **keywords)
        return result[()]

    return counterpart


def _logsumexp(a, axis, **keywords):
    a = np.asarray(a)
    a = a if a.dtype.kind == "f" else a.astype(np.float64)
    totals = np.sum(a, axis, **keywords)
    values = scipy.special.logsumexp(a, axis, **keywords) if a.size and a.ndim else a
    result = np.full_like(totals, -np.inf)
    if a.size:
        result[...] = values
    return result[()]


def _log_softmax(x, axis):
    return np.where(
        np.any(x == np.inf, axis, keepdims=True), np.nan, scipy.special.log_softmax(x, axis)
    )


def _zscore(x, axis, ddof=0, nan_policy="propagate"):
    mean, std = (np.nanmean, np.nanstd) if nan_policy == "omit" else (np.mean, np.std)
    deviation = std(x, axis, ddof=ddof, keepdims=True)  # inf with no degrees of freedom
    return (x - mean(x, axis, keepdims=True)) / np.where(np.isinf(deviation), np.nan, deviation)


def _normalize(x, axis, ord):
    if ord == np.inf:
        return x / np.max(np.abs(x), axis, keepdims=True)
    return x / np.sum(np.abs(x) ** ord, axis, keepdims=True) ** (1 / ord)


def _minmax_normalize(x, axis):
    return (x - np.min(x, axis, keepdims=True)) / np.ptp(x, axis, keepdims=True)


@functools.wraps(np.linalg.norm)
def _norm_inf(x, axis, **keywords):
    """Early versions of NumPy 2 refuse an empty vector, whose norm is now 0."""
    x = np.asarray(x)
    if x.size == 0 and np.lib.NumpyVersion(np.__version__) < "2.3.0":
        keywords["ord"] = 1
    return np.linalg.norm(x, axis=axis, **keywords)


def _minmax(a, **keywords):
    return np.min(a, **keywords), np.max(a, **keywords)


def _as_numpy(names, *details):
    return [
        Function(name, getattr(tc, name), getattr(np, name), *details) for name in names.split()
    ]


def _mapped(name, public, formula, **keywords):
    return Function(name, public, _in_floats(formula), "mapped", keywords=tuple(keywords.items()))


FUNCTIONS = [
    *_as_numpy("sum nansum prod mean nanmean var std nanvar nanstd min max nanmin nanmax any all"),
    *_as_numpy("argmin argmax nanargmin nanargmax", "index", 1),
    *_as_numpy("cumsum", "running", 1),
    *_as_numpy("dot", "inner"),
    Function("minmax", tc.minmax, _minmax, "pair"),
    Function("norm_1", tc.linalg.norm, np.linalg.norm, "value", 1, (("ord", 1),)),
    Function("norm_2", tc.linalg.norm, np.linalg.norm, "value", 2),
    Function("norm_inf", tc.linalg.norm, _norm_inf, "value", 1, (("ord", np.inf),)),
    Function("logsumexp", tc.logsumexp, _logsumexp),
    _mapped("softmax", tc.softmax, scipy.special.softmax),
    _mapped("log_softmax", tc.log_softmax, _log_softmax),
    _mapped("zscore", tc.zscore, _zscore),
    _mapped("nanzscore", tc.zscore, _zscore, nan_policy="omit"),
    _mapped("normalize_1", tc.normalize, _normalize, ord=1),
    _mapped("normalize_2", tc.normalize, _normalize, ord=2),
    _mapped("normalize_inf", tc.normalize, _normalize, ord=np.inf),
    _mapped("minmax_normalize", tc.minmax_normalize, _minmax_normalize),
]
BY_NAME = {f.name: f for f in FUNCTIONS}
WITH_AXIS = [f for f in FUNCTIONS if f.form != "inner"]


def named(names):
    return [BY_NAME[name] for name in names.split()]


def each(functions):
    """Parametrise a test's `f` argument."""
    return pytest.mark.parametrize("f", list(functions), ids=str)


def each_dtype(dtypes=FLOATS):
    return pytest.mark.parametrize("dtype", [np.dtype(d) for d in dtypes], ids=str)
