from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class RopeOperation(Operation): ...

def rotate(
    x: NDArray[Any],
    out: NDArray[Any],
    positions: NDArray[np.uint32],
    steps: NDArray[np.uint64],
    halves: bool,
) -> None: ...
