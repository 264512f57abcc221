from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class VdotOperation(Operation): ...

class AverageOperation(Operation):
    _mean: Any

def flat_product(x: Any, y: Any) -> Any: ...
def weighted_mean(
    x: NDArray[Any], weights: NDArray[Any], axes: int, keepdims: bool
) -> tuple[Any, Any] | None: ...
