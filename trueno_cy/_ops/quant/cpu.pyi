from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

_Reals = NDArray[np.float32]

LONGEST_ROW: int

class Packed:
    def _point_at(
        self, panels: NDArray[np.uint8], format: int, rows: int, columns: int
    ) -> None: ...

def encode(matrix: Packed, first: int, rows: _Reals) -> bool: ...
def take(matrix: Packed, rows: Any) -> _Reals | None: ...
def times_packed(
    x: Any, matrix: Packed, bias: Any, rounds: bool, out: _Reals | None
) -> _Reals | None: ...

class LinearOperation(Operation):
    _matmul: Any
    _add: Any
