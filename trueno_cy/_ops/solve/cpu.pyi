from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

LARGEST_ORDER: int
SOLVE: int
INVERT: int
DET: int
SLOGDET: int
CHOLESKY: int

class SolveOperation(Operation):
    _method: int
    def _compute(
        self, a: NDArray[Any], b: NDArray[Any] | None = None, upper: bool = False
    ) -> Any: ...
