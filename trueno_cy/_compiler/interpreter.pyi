from collections.abc import Callable
from types import ModuleType
from typing import Any

from trueno_cy._compiler.calls import Function

def set_tables(
    by_id: dict[object, Function],
    by_method_name: dict[str, Function | None],
    identify_callee: Callable[[Any], Function],
    identify_name: Callable[[str], Function],
    foreign_arrays: ModuleType,
    observing: ModuleType,
) -> None: ...
def set_listening(on: bool) -> None: ...
