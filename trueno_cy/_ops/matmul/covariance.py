"""Covariances and correlations, as products of matrices that are centred block by block."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch.fallback import Degenerate, NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import empty_beside, host_array
from trueno_cy._dispatch.validation import Shape, is_numeric
from trueno_cy._ops.elementwise import api as each
from trueno_cy._ops.elementwise import parametrised
from trueno_cy._ops.matmul import cpu
from trueno_cy._ops.reduce import api as reductions
from trueno_cy.errors import ShapeError

_Array = NDArray[Any]
_SAMPLE = 512  # observations
_BLOCK = 1 << 16  # elements of the result that are rescaled at a time


class Moments(NamedTuple):
    """The sums of products of deviations, of variables that were divided by 2**exponents."""

    sums: _Array
    exponents: _Array


def variables_of(function: str, rowvar: Any, dtype: Any, **given: Any) -> tuple[list[_Array], Any]:
    """Return the given arrays with a variable in each row, and the dtype of the result."""
    if given["y"] is None:
        del given["y"]
    arrays = {name: host_array(a, "__array_function__") for name, a in given.items()}
    devices.is_on_device(function, arrays)
    groups: list[_Array] = []
    for name, array in arrays.items():
        if array.ndim > 2:
            raise ShapeError(f"{function}: {name} of shape {array.shape} has more than 2 axes")
        if not is_numeric(array.dtype):
            raise NoKernel(f"no kernel for {array.dtype.name}")
        rows = array[(None,) * (2 - array.ndim)]
        # NumPy takes a y of one row as one variable in any case.
        in_rows = rowvar or (len(rows) == 1 if groups else array.ndim == 1)
        groups.append(rows if in_rows else rows.T)
    if any(len(group) == 0 for group in groups):
        raise Unsupported("no variables")
    if groups[0].shape[1] != groups[-1].shape[1]:
        listed = " and ".join(f"{name} of shape {a.shape}" for name, a in arrays.items())
        raise ShapeError(f"{function}: {listed} have different numbers of observations")
    dtype = np.dtype(np.float64 if dtype is None else dtype)
    if dtype not in (np.float32, np.float64):
        raise NoKernel(f"dtype={dtype}")
    return groups, dtype


def flops(a: Shape, b: Shape, size: int) -> int:
    return 2 * math.isqrt(size) * (math.prod(a) + math.prod(b) * (len(b) > 0))


@fork("multiply_centred")
def _multiply_centred(a: Any, b: Any, out: Any, a_centring: Any, b_centring: Any) -> Any:
    return cpu.multiply_centred(a, b, out, a_centring, b_centring)


@fork("ones_beside")
def _ones_beside(x: _Array, dtype: np.dtype[Any]) -> Any:
    """Return a broadcast 1 for each column of `x`."""
    return np.ndarray(x.shape[1:], dtype, np.ones(1, dtype), strides=(0,))


def _centring(x: _Array, exponents: _Array) -> _Array:
    """Return how to centre the rows of `x`, scaled to about 1, and fill in their exponents.

    The centre is the mean of a sample, kept within the row's range, and so a constant's own value.
    The residue is the mean of what that leaves. Together they have twice the dtype's precision.
    """
    dtype, count = exponents.dtype, x.shape[1]
    centring: _Array = empty_beside(x, (3, len(x)), dtype)
    centring[2] = 0
    scale, centre, residue = centring[0], centring[1], centring[2]
    with np.errstate(all="ignore"):
        low, high = (end.astype(dtype) for end in reductions.minmax(x, 1))
    size, limit = each.maximum(each.abs(low), each.abs(high)), np.finfo(dtype).maxexp - 3
    parametrised.clip(each.floor(each.log2(size)), -limit, limit, out=exponents)
    each.exp2(each.negative(exponents), out=scale)
    sample = x[:, :: max(count // _SAMPLE, 1)]
    guess = reductions.mean(sample, 1) if x.dtype == dtype else reductions.mean(sample, 1, dtype)
    each.multiply(each.fmin(each.fmax(guess, low), high), scale, out=centre)
    left_over = _multiply_centred(x, _ones_beside(x, dtype), None, centring, None)
    each.divide(left_over, count, out=residue)
    return centring


def _moments(groups: list[_Array], dtype: np.dtype[Any]) -> Moments:
    ends = list(itertools.accumulate(map(len, groups), initial=0))
    sums, exponents = (empty_beside(groups[0], (ends[-1],) * n, dtype) for n in (2, 1))
    if groups[0].shape[1] == 0:
        sums[...] = exponents[...] = np.nan
        return Moments(sums, exponents)
    spans = list(itertools.starmap(slice, itertools.pairwise(ends)))
    centrings = [_centring(x, exponents[span]) for x, span in zip(groups, spans, strict=True)]
    for i, j in itertools.combinations_with_replacement(range(len(groups)), 2):
        block = sums[spans[i], spans[j]]
        _multiply_centred(groups[i], groups[j].T, block, centrings[i], centrings[j])
        if i != j:
            sums[spans[j], spans[i]] = block.T
    return Moments(sums, exponents)


def _row_blocks(square: _Array) -> Iterator[tuple[slice, _Array]]:
    step = (
        len(square)
        if isinstance(square, devices.DeviceArrayBase)
        else max(_BLOCK // len(square), 1)
    )
    for first in range(0, len(square), step):
        yield slice(first, first + step), square[first : first + step]


@fork("compute_on_device")
def _run(compute: Callable[[list[Any]], Any], *groups: _Array) -> Any:
    return compute(list(groups))


def _finish(result: Any, is_degenerate: bool) -> Any:
    if is_degenerate and not isinstance(result, devices.DeviceArrayBase):
        raise Degenerate(lambda: result)
    return result


def covariance(groups: list[_Array], dtype: np.dtype[Any], ddof: int) -> Any:
    freedom = groups[0].shape[1] - ddof

    def compute(groups: list[_Array]) -> Any:
        sums, exponents = _moments(groups, dtype)
        # The scale comes back in halves, since a whole one could overflow where the result fits.
        half = each.floor(each.multiply(exponents, 0.5))
        factors = each.exp2(half), each.exp2(each.subtract(exponents, half))
        for rows, block in _row_blocks(sums):
            each.divide(block, float(max(freedom, 0)), out=block)
            for factor in factors:
                each.multiply(block, each.multiply(factor[rows, None], factor), out=block)
        return sums

    result = _run(compute, *groups)
    return _finish(result[0, 0, ...] if len(result) == 1 else result, freedom <= 0)


def correlation(groups: list[_Array], dtype: np.dtype[Any]) -> Any:
    is_degenerate = groups[0].shape[1] < 2

    def compute(groups: list[_Array]) -> Any:
        nonlocal is_degenerate
        sums = _moments(groups, dtype).sums
        squares = sums.reshape(-1)[:: len(sums) + 1].copy()
        is_degenerate |= isinstance(squares, np.ndarray) and not squares.all()  # a constant
        # One root of the product keeps the result symmetric, and its diagonal 1.
        for rows, block in _row_blocks(sums):
            each.divide(block, each.sqrt(each.multiply(squares[rows, None], squares)), out=block)
            parametrised.clip(block, -1, 1, out=block)
        return sums

    result = _run(compute, *groups)
    return _finish(result[0, 0] if len(result) == 1 else result, is_degenerate)
