import enum
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._core.door import Operation

class Form(enum.IntEnum):
    VALUE = 0
    PAIR = 1
    INDEX = 2
    INNER = 3
    MAPPED = 4

class Program:
    def __init__(
        self, name: str, form: Form, kernel: np.dtype[Any], result: np.dtype[Any], cost: float
    ) -> None: ...
    @property
    def result(self) -> np.dtype[Any]: ...
    def run(
        self,
        x: NDArray[Any],
        y: NDArray[Any] | None,
        axes: int,
        keepdims: bool,
        ddof: float,
        out: NDArray[Any] | None,
    ) -> tuple[Any, bool] | None: ...

class ReductionOperation(Operation):
    def __init__(
        self,
        positional: Iterable[str],
        named: Iterable[str],
        default_axis: int | None,
        minds_degenerate: bool,
    ) -> None: ...
