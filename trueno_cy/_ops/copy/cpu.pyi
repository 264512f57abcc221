from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class ContiguousOperation(Operation): ...

def copy_as(a: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None: ...
