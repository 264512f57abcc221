from typing import Any

UFUNCS: tuple[Any, ...]

def at(ufunc: Any, a: Any, indices: Any, b: Any) -> tuple[str, int] | None: ...
