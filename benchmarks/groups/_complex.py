"""Complex arithmetic, in and out of cache."""

import numpy as np

from benchmarks.cases import OURS, REALS, Array, Case, K, M, Operand, size_label

# In eps times the result's modulus.
TOLERANCES = {"exp(x)": 3, "multiply(x, y)": 2, "abs(x)": 2}


def _as_complex(parts: Array) -> Array:
    return parts.view(np.result_type(parts, 1j))


def _case(call: str, real: str, size: int) -> Case:
    z = Operand(2 * size, real, layout=_as_complex)
    return Case(
        f"{call.partition('(')[0]} {np.result_type(real, 1j)} {size_label(size)}",
        {"x": z, "y": z} if "y)" in call else {"x": z},
        {OURS: f"tc.{call}", "numpy": f"np.{call}", "torch": f"torch.{call}"},
        tolerance=TOLERANCES[call],
    )


CASES = tuple(
    _case(call, real, size) for call in TOLERANCES for real in REALS for size in (64 * K, 4 * M)
)
