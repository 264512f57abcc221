"""The elements, bytes and flops of a call, and its conversions, from shapes and dtypes alone."""

import functools
import inspect
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from trueno_cy._dispatch import registry
from trueno_cy._dispatch.dispatcher import Call
from trueno_cy._dispatch.interop import library_of
from trueno_cy._dispatch.validation import Shape, common_shape
from trueno_cy._ops.elementwise import promotion
from trueno_cy._ops.elementwise.table import OPS, Op
from trueno_cy._ops.matmul.call import product_flops
from trueno_cy._ops.reduce.table import REDUCERS, DType, kernel_for
from trueno_cy.profiling._outputs import is_lazy


class Operand(NamedTuple):
    name: str  # of its parameter
    shape: Shape
    dtype: DType | None
    nbytes: int
    is_list: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Work(NamedTuple):
    elements: int
    nbytes: int
    flops: int
    is_wide: bool  # computed in 64 bits


def _as_ndarray(value: Any) -> Any:
    """Return a view of a tensor's or a buffer's memory, and anything else as it is."""
    if isinstance(value, np.ndarray | np.generic | bytes):
        return value
    try:
        return np.asarray(value if library_of(value) == "torch" else memoryview(value))
    except (TypeError, ValueError, RuntimeError, BufferError):
        return value


@functools.cache
def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


@functools.cache
def _takes_any_number(function: Any) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()))
    return first.kind is first.VAR_POSITIONAL


def _data_of(record: registry.Record, call: Call) -> list[tuple[str, Any]]:
    """Return the arguments that may hold data, by name and in the order of the parameters."""
    if record.function is None:  # a fused pass
        return [("", value) for value in call.arguments]
    if _takes_any_number(record.function):
        return [(f"operand {i}", x) for i, x in enumerate(call.arguments) if hasattr(x, "shape")]
    named = {key: value for key, value in call.keywords.items() if key not in _NOT_DATA}
    names = _parameters(record.function)
    named |= zip(names[: record.inputs], call.arguments, strict=False)
    return [(key, named.pop(key)) for key in names if key in named] + list(named.items())


def _operand(name: str, value: Any) -> Operand | None:
    """Describe anything like an array, without reading or computing its elements."""
    if isinstance(value, list | tuple):
        lengths: list[int] = []
        while isinstance(value, list | tuple) and value and len(lengths) < 64:
            lengths.append(len(value))
            value = value[0]
        if isinstance(value, list | tuple):
            return Operand(name, (*lengths, 0), None, 0, True)
        inner = _operand(name, np.asarray(value) if np.isscalar(value) else value)
        return inner and Operand(
            name, (*lengths, *inner.shape), inner.dtype, math.prod(lengths) * inner.nbytes, True
        )
    if type(value) is range:
        return Operand(name, (len(value),), np.dtype(int), 8 * len(value), True)
    if library_of(value) == "pandas" and value.ndim == 2:
        dtypes = list(value.dtypes)
        nbytes = len(value) * sum(getattr(dtype, "itemsize", 8) for dtype in dtypes)
        is_uniform = len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype)
        return Operand(name, value.shape, dtypes[0] if is_uniform else None, nbytes)
    value = _as_ndarray(value)
    shape, dtype = getattr(value, "shape", None), getattr(value, "dtype", None)
    if not isinstance(shape, tuple) or not all(isinstance(n, int) for n in shape):
        return None
    if not isinstance(dtype, np.dtype):
        nbytes = getattr(value, "nbytes", 0)
        return Operand(name, shape, None, nbytes if isinstance(nbytes, int) else 0)
    strides = value.strides if isinstance(value, np.ndarray) else shape
    stored = math.prod(n if stride else min(n, 1) for n, stride in zip(shape, strides, strict=True))
    return Operand(name, shape, dtype, stored * dtype.itemsize)


# The keywords that are never the data.
_NOT_DATA = frozenset({"out", "axis", "dtype", "signature", "mean"})


def _flops_of_step(name: str) -> Any:
    """A step of a fused pass is a row of the operation table, a reduction or a copy."""
    known = OPS.get(name) or registry.named(name) or REDUCERS.get(name)
    return known.flops if known and not callable(known.flops) else (1, 1)


class Figures:
    """What a call that has returned did."""

    def __init__(self, call: Call, result: Any) -> None:
        self.record: registry.Record = cast(Any, call.operation)._record
        self.row = self.record.row if type(self.record.row) is Op else None
        self.is_fused = self.record.function is None
        self.arguments, self.keywords = call.arguments, call.keywords
        given = _data_of(self.record, call)
        self.inputs = [x for pair in given if (x := _operand(*pair))]
        parts = result if isinstance(result, tuple) else (result,)
        self.results = [x for part in parts if (x := _operand("out", part))]
        is_unchanged = self.record.flops == (0, 0) and any(result is v for _, v in given)
        self.is_idle = is_unchanged or is_lazy(result)

    def work(self) -> Work:
        operands = self.inputs + self.results
        elements = max((x.size for x in operands), default=0)
        dtype = self._working_dtype()
        is_wide = dtype is not None and dtype.itemsize > 4
        count = OPS["power_uniform"].flops if self._is_simple_power() else self.record.flops
        if self.is_fused:
            elements = math.prod(common_shape(*(x.shape for x in self.inputs)))
            steps = self.keywords["operations"].split()
            flops = elements * sum(_flops_of_step(step)[is_wide] for step in steps)
        elif not callable(count):
            flops = elements * count[is_wide]
        elif not self.results:
            flops = elements
        else:
            a, b, *_ = *(x.shape for x in self.inputs), (), ()
            flops = count(a, b, self.results[0].size)
            if count is product_flops and self.results[0].shape:
                elements = self.results[0].size
        if self.is_idle:
            return Work(elements, 0, 0, is_wide)
        return Work(elements, sum(x.nbytes for x in operands), flops, is_wide)

    def _is_simple_power(self) -> bool:
        exponent = (
            self.arguments[1] if self.row and self.row.uniform and self.arguments[1:] else None
        )
        return isinstance(exponent, int | float) and abs(exponent) <= 32 and not exponent % 0.5

    def _working_dtype(self) -> DType | None:
        """The dtype that the arithmetic is done in."""
        result = self.results[0].dtype if self.results else None
        if not self.inputs or self.inputs[0].dtype is None or self.keywords.get("dtype"):
            return result
        if self.row:
            loop = self._loop()
            return loop.dtypes[-2] if loop else result
        if self.record.row and self.record.inputs == 1:
            reduction_kernel: Any = kernel_for(self.record.row, self.inputs[0].dtype)
            return reduction_kernel.kernel if reduction_kernel else result
        return result

    def _loop(self) -> Any:
        data = self.arguments[: self.row.arity] if self.row else ()
        kinds = [
            type(x) if type(x) in (int, float) else getattr(_operand("", x), "dtype", None)
            for x in data
        ]
        if not self.row or len(kinds) < self.row.arity or any(kind is None for kind in kinds):
            return None
        try:
            return promotion.resolve(self.row, tuple(kinds))  # type: ignore[arg-type]
        except TypeError:
            return None

    def conversions(self) -> Iterator[tuple[str, int]]:
        """Yield each change of dtype that an array needed, and its bytes."""
        working = self._working_dtype()
        if working is None or working.kind == "b" or self.is_idle or self.is_fused:
            return
        working = working.newbyteorder("=")
        for x in self.inputs:
            if x.dtype is None or not x.shape:
                continue
            if x.name in ("where", *self.record.unconverted) and x.dtype.kind != "f":
                continue
            if x.is_list or x.dtype != working:
                yield f"{'list' if x.is_list else x.dtype} to {working}", x.nbytes
        out = self.results[0] if self.results else None
        loop = None if self.keywords.get("dtype") else self._loop()
        if loop and out and out.shape and out.dtype is not None and out.dtype != loop.dtypes[-1]:
            yield f"{loop.dtypes[-1]} to {out.dtype} for the result", out.nbytes
