from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class DiffOperation(Operation): ...

def differences(a: NDArray[Any], order: int, axis: int) -> NDArray[Any]: ...
def extended(a: NDArray[Any], axis: int, before: Any, after: Any) -> NDArray[Any]: ...
