import numpy as np
from numpy.typing import NDArray

from trueno_cy._runtime.kernels import Target

def multiply_add(target: Target, repeats: int) -> tuple[int, int]: ...
def sweep(
    target: Target, memory: NDArray[np.uint8], writes: bool, repeats: int
) -> tuple[int, int]: ...
