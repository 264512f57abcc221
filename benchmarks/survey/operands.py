"""The arrays of the survey, under the names that its calls use."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

SIZES = (0, 16, 1_000, 100_000)  # 0 stands for scalars
DTYPES = (
    "float64", "float32", "float16", "complex128", "complex64", "int64", "int32", "int16", "uint8",
    "bool", "longdouble", "object", "timedelta64[s]",
)  # fmt: skip
_SLOW_DTYPES = ("longdouble", "object")  # NumPy's own work, which hides our cost in a long call


def _with(value: float, where: slice) -> Callable[[Any], Any]:
    def put(x: Any) -> Any:
        x.reshape(-1)[where] = value
        return x

    return put


FORMS: dict[str, Callable[[Any], Any]] = {
    "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "fortran": lambda x: np.asfortranarray(x) if x.ndim > 1 else x[::-1].copy()[::-1],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "list": lambda x: x.tolist(),
    "nan": _with(np.nan, slice(1, None, 7)),
    "inf": _with(np.inf, slice(1, None, 7)),
    "zeros": _with(0, slice(None)),
    "huge": lambda x: x * 1e7,
}


class Data(NamedTuple):
    size: int
    dtype: str
    form: str = "plain"


def all_data() -> Iterator[Data]:
    yield from (Data(0, dtype, "list") for dtype in ("float64", "int64"))
    yield from (Data(0, dtype) for dtype in ("float64", "float32", "int64"))
    for size in SIZES[1:]:
        is_long = size == SIZES[-1]
        yield from (Data(size, x) for x in DTYPES if not (is_long and x in _SLOW_DTYPES))
        yield from (Data(size, "float64", x) for x in FORMS if not (is_long and x == "list"))


@functools.lru_cache(maxsize=1)
def operands(data: Data) -> dict[str, Any]:
    """Return vectors, matrices and a stack of about `data.size` elements each, and some indices."""
    rng, dtype, size = np.random.default_rng(0), np.dtype(data.dtype), max(data.size, 1)
    side, order = math.isqrt(size), min(math.isqrt(size), 4)

    def draw(*shape: int) -> Any:
        values = rng.uniform(0.1, 0.9, shape)
        if dtype.kind == "c":
            return values + 1j * rng.uniform(0.1, 0.9, shape)
        return values > 0.5 if dtype.kind == "b" else values * (12 if dtype.kind in "ium" else 1)

    def finish(values: Any) -> Any:
        array = values.astype(dtype)
        if data.size == 0:
            return array.item(0) if data.form == "list" else array.flat[0]
        return FORMS.get(data.form, np.asarray)(array)

    stack = draw(size // order**2, order, order)
    stack = stack + stack.mT.conj() + 50 * np.eye(order)
    drawn = {
        "x": draw(size),
        "y": draw(size),
        "few": draw(5),
        "ordered": np.sort(draw(min(size, 100))),
        "square": draw(side, side),
        "other": draw(side, side),
        "row": draw(side),
        "points": draw(-(-size // 3), 3),
        "rotation": draw(3, 3),
        "stack": stack if len(stack) > 1 else stack[0],
    }
    return {name: finish(values) for name, values in drawn.items()} | {
        "mask": rng.random(size) < 0.5,
        "rare": rng.random(size) < 0.01,
        "cells": rng.random((side, side)) < 0.5,
        "indices": rng.integers(0, size, size),
        "places": rng.integers(0, side, (side, side)),
        "middle": size // 2,
    }
