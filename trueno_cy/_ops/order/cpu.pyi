from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class SortOperation(Operation):
    _is_indirect: bool

class PartitionOperation(Operation):
    _is_indirect: bool

def ranks_of(kth: Any, length: int) -> NDArray[Any] | None: ...
def overlaps_itself(a: NDArray[Any]) -> bool: ...
def on_slices(function: Callable[[Any], None], a: NDArray[Any], axis: int) -> None: ...
