from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._ops.reduce.driver import ReductionKernel
from trueno_cy._ops.reduce.table import Reducer

class Selection:
    def __init__(self, reducer: Reducer, dtype: np.dtype[Any]) -> None: ...
    @property
    def kernel(self) -> ReductionKernel: ...
    def run(
        self, x: NDArray[Any], where: Any, initial: Any, axes: int, keepdims: bool, ddof: float
    ) -> tuple[Any, bool] | None: ...

def any_pair(x: NDArray[Any], y: NDArray[Any]) -> np.bool_: ...
