"""The calls of each function that the drop-in swaps, as the text between their parentheses.

The registry says which functions there are. One that is not listed here is called on `x` alone.
`out` is an array like the result of the function's first call.
"""

import functools
import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._dispatch import registry
from trueno_cy._ops.ufunc_methods import WITH_KERNELS

_UFUNC_KEYWORDS = (
    "out=out; out=(out,); out=out, where=mask; out=out, where=rare; dtype=np.float32; "
    "casting='unsafe'; order='C'"
)
_AXES = "x; square, axis=0; square, axis=1; points, axis=1"
_REDUCTION = f"{_AXES} | points, axis=0; square, 1, keepdims=True; x, out=out; x, where=mask"
_TOTAL = f"{_REDUCTION}; x, dtype=np.float32"
_EXTREME = f"{_REDUCTION}, initial=0"
_SCAN = f"{_AXES} | x, out=out; x, dtype=np.float32"
_PRODUCT = "x, y; square, other; square, row; points, rotation"

# Calls for all data, and after a bar those for plain float64 alone.
_CALLS = {
    "sum nansum prod mean nanmean add.reduce multiply.reduce": _TOTAL,
    "var std nanvar nanstd": f"{_TOTAL}; x, ddof=1",
    "min max nanmin nanmax maximum.reduce minimum.reduce": _EXTREME,
    "argmin argmax nanargmin nanargmax any all count_nonzero median nanmedian": _REDUCTION,
    "cumsum cumprod add.accumulate multiply.accumulate": _SCAN,
    "maximum.accumulate minimum.accumulate": _SCAN,
    "norm": f"{_AXES}; square | x, 1; x, np.inf; x, 3; square, 'fro'; square, 1",
    "average": "x; x, weights=y | square, 0, row; x, weights=y, returned=True",
    "diff": "x; square, axis=0 | x, 2; x, prepend=0",
    "dot": f"{_PRODUCT} | x, 2.0; square[:, 0], row",
    "matmul": f"{_PRODUCT}; stack, stack | row, square; square.T, square",
    "vdot": "x, y",
    "outer": "row, row",
    "cross": "points, points | points, rotation[0]",
    "tensordot": "square, other, 1 | square, other",
    "einsum": "'i,i', x, y; 'ij,ij->i', points, points; 'ij,jk', square, other | 'ii', square; "
    "'ij->j', square; 'nij,njk->nik', stack, stack; 'ij,jk,k', square, other, row, optimize=True",
    "cov corrcoef": "x, y; square | points, rowvar=False",
    "eigh eigvalsh inv det slogdet cholesky": "stack",
    "solve": "stack, stack | square, row",
    "convolve correlate": "x, few; x, y[9:], 'valid' | x, few, 'same'; row, row, 'full'",
    "clip": "x, 0, 1 | x, 0.2, None; x, y, 1; x, 0, 1, out=out; x, min=0.2",
    "where": "mask, x, y | mask, x, 0; mask",
    "round": "x; x, 2",
    "ascontiguousarray": "square | square.T; x, np.float32",
    "take": "x, indices | square, places[0], axis=1; x, indices, mode='clip'; x, 3",
    "take_along_axis": "square, places, 1",
    "compress": "mask, x | cells[0], square, 0",
    "bincount": "x; indices, x",
    "histogram": "x | x, 50, (0, 1); x, ordered; x, weights=y; x, density=True; x, 'auto'",
    "histogram2d": "x, y",
    "histogramdd": "points",
    "searchsorted": "ordered, x | ordered, 0.5; ordered, x, 'right'",
    "digitize": "x, ordered",
    "interp": "x, ordered, ordered | 0.5, ordered, ordered; x, ordered, ordered, period=1",
    "quantile nanquantile percentile nanpercentile": "x, 0.3; square, [0.1, 0.9], axis=0 | "
    "x, 0.3, method='nearest'",
    "sort argsort": f"{_AXES} | x, kind='stable'",
    "partition argpartition": "x, middle; square, 2 | x, 5; x, [2, 9]",
    "top_k": "x, 5; square, 2 | square, 2, axis=0; x, 5, mode='smallest'",
    "unique": "x | x, return_counts=True; x, return_inverse=True; points, axis=0",
    "fft ifft rfft irfft hfft ihfft": "x; square | square, axis=0; x, 64; x, norm='ortho'",
    "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn": "square",
}
_BY_NAME = {name: calls for names, calls in _CALLS.items() for name in names.split()}


class Function(NamedTuple):
    name: str
    ours: Any
    theirs: Any
    usual: list[str]
    rare: list[str]


def _of_ufunc(nin: int) -> str:
    usual = "x, y; x, 2; square, row" if nin == 2 else "x"
    inputs = usual.partition(";")[0]
    rare = [f"{inputs}, {keywords}" for keywords in _UFUNC_KEYWORDS.split("; ")]
    return f"{usual} | {'; '.join(rare + ['2, indices % 9; square.T, other'] * (nin == 2))}"


def _function(name: str, ours: Any, theirs: Any, default: str) -> Function:
    usual, _, rare = _BY_NAME.get(name, default).partition(" | ")
    return Function(name, ours, theirs, usual.split("; "), rare.split("; ") if rare else [])


def _functions() -> Iterator[Function]:
    for module in ("trueno_cy.linalg", "trueno_cy.fft", *registry.homes.values()):
        importlib.import_module(module)
    for record in registry.records():
        if (theirs := record.numpy_func) is not None:
            default = _of_ufunc(theirs.nin) if isinstance(theirs, np.ufunc) else "x"
            yield _function(record.name, registry.wrapper_of(theirs), theirs, default)
    for ufunc, method in WITH_KERNELS:
        ours, theirs = getattr(registry.wrapper_of(ufunc), method), getattr(ufunc, method)
        yield _function(f"{ufunc.__name__}.{method}", ours, theirs, "target, indices, y")


@functools.cache
def functions() -> list[Function]:
    return list(_functions())
