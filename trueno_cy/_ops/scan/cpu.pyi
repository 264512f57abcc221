from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class CumsumOperation(Operation): ...

def cumulative_sum(x: NDArray[Any], out: NDArray[Any]) -> None: ...
