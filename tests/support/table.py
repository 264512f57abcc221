"""From the rows of the operation table to public callables and test cases."""

from typing import NamedTuple

import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy._array.dtypes import COMPUTED_IN
from trueno_cy._ops.elementwise import parts, rounding
from trueno_cy._ops.elementwise.table import OPS, Op

# A private row is reached through a public function. Each takes the row's arguments and `out`.
_PRIVATE = {
    "clip": lambda *args, **keywords: tc.clip(*args, **keywords),
    "where": lambda *args, **keywords: tc.where(*args, **keywords),
    "leaky_relu": lambda x, slope, **keywords: tc.leaky_relu(x, negative_slope=slope, **keywords),
    "elu": lambda x, alpha, **keywords: tc.elu(x, alpha=alpha, **keywords),
    "gelu": lambda x, **keywords: tc.gelu(x, **keywords),
    "gelu_tanh": lambda x, **keywords: tc.gelu(x, approximate="tanh", **keywords),
    "swiglu": lambda *args, **keywords: tc.nn.swiglu(*args, **keywords),
    "power_uniform": lambda x, exponent, **keywords: tc.power(x, exponent, **keywords),
    "round_scaled": rounding._round_scaled,  # `tc.round` takes no keywords of a ufunc
    "angle": parts._angle,
}

# Rows whose last argument is a scalar, and its values. Most tests use only the first.
PARAMETERS = {
    "leaky_relu": (0.01, 0.2, -1.5, 0.0),
    "elu": (1.0, 0.3, 2.5),
    "round_scaled": (100.0, 1e7, -10.0),
    "power_uniform": (3, 0, 1, 2, 4, 5, 8, 17, -1, -2, -3, -4, 0.5, -0.5, 1.5, 2.5, 1 / 3, -7.3),
}


def function(op):
    """Return the public callable that runs the row `op`."""
    if op.home == "private":
        return _PRIVATE[op.name]
    return getattr({"tc": tc, "integer": tc.integer}[op.home], op.name)


class Case(NamedTuple):
    """One kernel: a row, a dtype and the scalar parameter, if the row takes one.

    Calling it with the array arguments calls the public function.
    """

    op: Op
    dtype: np.dtype
    scalars: tuple[float, ...] = ()

    def __call__(self, *arrays, **keywords):
        return function(self.op)(*arrays, *self.scalars, **keywords)

    def __str__(self):
        return "-".join([self.op.name, self.dtype.name, *(f"{s:.3g}" for s in self.scalars)])

    @property
    def inputs(self):
        """The dtypes of the array arguments."""
        names = self.op.signature(self.dtype.name)[: self.op.arity - len(self.scalars)]
        return tuple(np.dtype(name) for name in names)

    @property
    def output(self):
        return np.dtype(self.op.signature(self.dtype.name)[-1])

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    @property
    def is_number(self):
        return self.output.kind != "b"

    @property
    def is_exact(self):
        """Whether each input has one right result, as opposed to an error bound."""
        return not self.is_float or self.op.ulp == 0

    def operands(self, arrays):
        """Return all the row's arguments, as arrays of one shape, for an oracle."""
        scalars = (self.dtype.type(s) for s in self.scalars)
        return tuple(np.array(a) for a in np.broadcast_arrays(*arrays, *scalars))


def variants(name, dtype):
    """Return the cases of one kernel, one for each value of its parameter."""
    op, dtype = OPS[name], np.dtype(dtype)
    if name not in PARAMETERS:
        return [Case(op, dtype)]
    # Rounded to the dtype here, so that the oracle and the kernel see the same number.
    values = (p if isinstance(p, int) else float(dtype.type(p)) for p in PARAMETERS[name])
    return [Case(op, dtype, (value,)) for value in values]


def case_of(name, dtype):
    return variants(name, dtype)[0]


def cases_in(*dtypes):
    return [
        case_of(op.name, dtype) for op in OPS.values() for dtype in op.dtypes if dtype in dtypes
    ]


# The dtypes that borrow another's bodies have tests of their own.
CASES = cases_in(*{dtype for op in OPS.values() for dtype in op.dtypes} - set(COMPUTED_IN))
VARIANTS = [v for case in CASES for v in variants(case.op.name, case.dtype)]
# One case for each row, for behaviour that the dtype has no part in.
ROWS = [case_of(op.name, op.dtypes[0]) for op in OPS.values()]
# One case for each arity and each mix of item sizes, for what all kernels share.
REPRESENTATIVES = [
    case_of("exp", "float32"),
    case_of("negative", "float64"),
    case_of("subtract", "float32"),
    case_of("subtract", "int64"),
    case_of("less", "float64"),
    case_of("logical_and", "bool"),
    case_of("rotate_left", "uint32"),
    case_of("where", "float32"),
    case_of("clip", "float64"),
]
IN_NUMPY = [op for op in OPS.values() if op.numpy_func and op.home == "tc"]


def each(cases):
    """Parametrise a test's `case` argument."""
    return pytest.mark.parametrize("case", list(cases), ids=str)


def each_op(ops):
    """Parametrise a test's `op` argument."""
    return pytest.mark.parametrize("op", list(ops), ids=lambda op: op.name)
