from typing import Any

from trueno_cy.errors import GpuError

allocations: dict[int, Any]

class OutOfDeviceMemory(GpuError, MemoryError): ...

class Block:
    def __init__(self, nbytes: int) -> None: ...
    @property
    def pointer(self) -> int: ...

def free_idle() -> None: ...
