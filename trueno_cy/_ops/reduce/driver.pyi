import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Form(enum.IntEnum):
    VALUE = 0
    PAIR = 1
    INDEX = 2
    INNER = 3
    MAPPED = 4

class ReductionKernel:
    def __init__(
        self, name: str, form: Form, kernel: np.dtype[Any], result: np.dtype[Any], cost: float
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def form(self) -> Form: ...
    @property
    def kernel(self) -> np.dtype[Any]: ...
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
    def run_where(
        self,
        x: NDArray[Any],
        mask: NDArray[Any] | None,
        fill: NDArray[Any] | None,
        axes: int,
        keepdims: bool,
        ddof: float,
    ) -> tuple[Any, bool, bool] | None: ...
