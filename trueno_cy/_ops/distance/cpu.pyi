from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

METRICS: dict[str, int]

class CdistOperation(Operation): ...

def measure_all(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any], metric: int) -> None: ...
