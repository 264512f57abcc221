from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class Transform:
    def __init__(
        self,
        ufunc: np.ufunc,
        dtypes: tuple[np.dtype[Any], ...],
        axis: int,
        taken: int,
        made: int,
        factor: float,
        conjugates: bool,
    ) -> None: ...

class TransformOperation(Operation): ...

def transform(
    passes: tuple[Transform, ...], a: NDArray[Any], out: NDArray[Any] | None = None
) -> NDArray[Any] | None: ...
