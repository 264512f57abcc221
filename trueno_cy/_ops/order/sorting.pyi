from typing import Any

import numpy as np
from numpy.typing import NDArray

def sort(
    a: NDArray[Any], axis: int, ranks: NDArray[np.int64] | None, in_place: bool, as_numpy: bool
) -> NDArray[Any]: ...
