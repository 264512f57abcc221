"""What the slow paths of the transformer kernels share: dtypes, and the way to `out`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.operands import numeric_array, write_out
from trueno_cy._dispatch.validation import Shape


def unmasked_array(function: str, name: str, value: Any) -> NDArray[Any]:
    if array_types.is_masked(value):
        raise TypeError(
            f"{function}: {name} is a masked array, whose hidden values would be mixed in: fill it"
        )
    return numeric_array(function, name, value)


@validation.cached_plan
def _float_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    common = np.result_type(*dtypes)
    return np.dtype(common.char if common.kind == "f" else np.float64)


def result_dtype(function: str, inputs: Sequence[Any], out: Any, shape: Shape) -> np.dtype[Any]:
    """Return the inputs' common dtype, or float64 for integers, and check `out` against it."""
    dtype = _float_dtype(*[array.dtype for array in inputs])
    if out is not None:
        validation.check_out(function, out, shape)
        validation.check_cast_to_out(function, dtype, out.dtype, "same_kind")
    return dtype


def cast_to_out(result: NDArray[Any], dtype: np.dtype[Any], out: Any) -> Any:
    if out is None and result.dtype == dtype:
        return result
    with np.errstate(all="ignore"):
        return write_out(result.astype(dtype, copy=False), out)
