from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class ScanOperation(Operation): ...
class CumprodOperation(ScanOperation): ...

def accumulate(x: NDArray[Any], out: NDArray[Any], multiplies: bool) -> None: ...
