from collections.abc import Callable
from typing import Any

from trueno_cy._dispatch.dispatcher import Operation

def has_rare_dtype(value: object) -> bool: ...
def call_prepared(
    prepare: Callable[..., Callable[[], Any]], /, *arguments: Any, **keywords: Any
) -> Any: ...

class Fallback:
    def __init__(self, call: Callable[[], Any]) -> None: ...

class WrapperOperation(Operation):
    _most_positional: int
    def __init__(
        self, ours: Operation, theirs: Any, most_positional: int, may_crash: bool
    ) -> None: ...
    def _leave_to_numpy(self, /, *arguments: Any, **keywords: Any) -> None: ...
