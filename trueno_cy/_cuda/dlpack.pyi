from typing import Any

from trueno_cy._cuda.array_base import ArrayBase

DEVICE: tuple[int, int]

def export(array: ArrayBase, is_versioned: bool, is_copy: bool) -> object: ...

class Borrowed:
    __cuda_array_interface__: dict[str, Any]
    def __init__(self, capsule: object) -> None: ...
