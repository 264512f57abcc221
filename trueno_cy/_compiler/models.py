"""NumPy's composite functions, in terms of the operations that the machine fuses.

The machine inlines these in place of a call whose first argument is a plain array. It gives up at
a `raise` or at any error, and the program then calls NumPy's own function.
"""

from typing import Any

import numpy as np

from trueno_cy._ops.elementwise import parametrised


def diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if n != 1 or a.dtype == bool or a.shape[axis] < 2:
        raise NotImplementedError
    before = (slice(None),) * (axis % a.ndim)
    later, earlier = (slice(1, None),), (slice(None, -1),)
    return a[before + later] - a[before + earlier]


def outer(a: Any, b: Any) -> Any:
    if a.ndim != 1 or b.ndim != 1:
        raise NotImplementedError
    return a[:, None] * b[None, :]


def round_(a: Any, decimals: Any = 0) -> Any:
    if decimals != 0 or a.dtype not in (np.float32, np.float64):
        raise NotImplementedError
    return np.rint(a)


def leaky_relu(x: Any, negative_slope: Any = 0.01) -> Any:
    return parametrised._leaky_relu(x, float(negative_slope * 1.0))


def elu(x: Any, alpha: Any = 1.0) -> Any:
    return parametrised._elu(x, float(alpha * 1.0))


def gelu(x: Any, approximate: Any = "none") -> Any:
    if approximate not in ("none", "tanh"):
        raise NotImplementedError
    return parametrised._gelu(x) if approximate == "none" else parametrised._gelu_tanh(x)
