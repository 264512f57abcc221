from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def set_flops(flops: list[tuple[int, int]]) -> None: ...

class Loop:
    def __init__(
        self,
        row: int,
        dtypes: tuple[np.dtype[Any], ...],
        result: np.dtype[Any],
        cost: float,
        uniform: Loop | None,
    ) -> None: ...
    @property
    def dtypes(self) -> tuple[np.dtype[Any], ...]: ...
    @property
    def result(self) -> np.dtype[Any]: ...
    @property
    def row(self) -> int: ...
    @property
    def uniform(self) -> Loop | None: ...
    def run(
        self,
        inputs: Sequence[NDArray[Any]],
        out: NDArray[Any] | None,
        mask: NDArray[np.bool_] | None = None,
    ) -> NDArray[Any] | None: ...
