"""Our functions by NumPy's names, for code that meets NumPy's and must run ours instead.

The package enters them, so that an array type below the functions finds them without an import.
"""

from collections.abc import Mapping
from typing import Any

from trueno_cy._dispatch.dispatcher import Operation

# NumPy has these under two names, as two objects.
OTHER_NAMES = {"amin": "min", "amax": "max"}

_modules: dict[str, dict[str, Operation]] = {}


def enter(module: str, namespace: Mapping[str, Any]) -> None:
    """Let the operations of a namespace stand for those of their names in a module of NumPy's."""
    _modules[module] = {name: x for name, x in namespace.items() if isinstance(x, Operation)}


def find(name: str, module: str = "numpy") -> Any:
    """Return our function, or None."""
    return _modules.get(module, {}).get(OTHER_NAMES.get(name, name))
