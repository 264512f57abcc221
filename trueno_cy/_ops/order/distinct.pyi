from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class UniqueOperation(Operation): ...

def unique(
    a: NDArray[Any], with_index: bool, with_inverse: bool, with_counts: bool, numpy_compat: bool
) -> Any: ...
