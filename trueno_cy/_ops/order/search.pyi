from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class SearchsortedOperation(Operation): ...
class DigitizeOperation(Operation): ...
class InterpOperation(Operation): ...

def searchsorted(
    a: NDArray[Any], v: NDArray[Any], after_equals: bool, sorter: Any, numpy_compat: bool
) -> Any: ...
def digitize(x: NDArray[Any], bins: NDArray[Any], right: bool) -> Any: ...
def interp(
    x: NDArray[Any],
    xp: NDArray[Any],
    fp: NDArray[Any],
    left: float | None,
    right: float | None,
    period: float,
    numpy_compat: bool,
) -> Any: ...
