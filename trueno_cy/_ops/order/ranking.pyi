from typing import Any

import numpy as np
from numpy.typing import NDArray

def argsort(
    a: NDArray[Any], axis: int, as_numpy: bool, descends: bool = False
) -> NDArray[np.intp] | None: ...
def argpartition(
    a: NDArray[Any], axis: int, ranks: NDArray[np.int64], descends: bool = False
) -> NDArray[np.intp] | None: ...
def first_few(
    a: NDArray[Any], k: int, descends: bool, seeks_ties: bool
) -> tuple[NDArray[Any], NDArray[np.intp], bool]: ...
