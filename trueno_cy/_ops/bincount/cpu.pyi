from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class BincountOperation(Operation): ...

def count(x: NDArray[Any], weights: NDArray[Any] | None, minlength: int) -> NDArray[Any] | None: ...
def count_all(x: NDArray[Any], length: int) -> NDArray[Any]: ...
