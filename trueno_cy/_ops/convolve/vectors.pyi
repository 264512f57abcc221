from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class CorrelateOperation(Operation): ...
class ConvolveOperation(CorrelateOperation): ...

def slide(a: NDArray[Any], v: NDArray[Any], mode: int, flips: bool) -> NDArray[Any] | None: ...
