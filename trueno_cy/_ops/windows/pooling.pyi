from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class PoolOperation(Operation): ...
class AveragePoolOperation(PoolOperation): ...

def pool(
    x: NDArray[Any],
    averages: bool,
    size: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int],
) -> NDArray[Any]: ...
