from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class ScanOperation(Operation):
    def _configure(self, row: str, is_method: bool = False) -> None: ...

def accumulate(x: NDArray[Any], out: NDArray[Any], row: str) -> None: ...
