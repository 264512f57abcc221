from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._core.programs import Program

def converts(source: np.dtype[Any], target: np.dtype[Any]) -> bool: ...

class Interpreter:
    def __init__(
        self,
        shape: tuple[int, ...],
        order: tuple[int, ...],
        leaves: list[NDArray[Any]],
        steps: list[tuple[Any, list[int], int]],
        dtypes: tuple[np.dtype[Any], ...],
        registers: int,
    ) -> None: ...
    def run(self, results: Sequence[NDArray[Any]]) -> None: ...
    def reduce(
        self, program: Program, groups: int, length: int, width: int, ddof: float
    ) -> NDArray[Any]: ...
