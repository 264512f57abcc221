"""The names by which pickles find our objects: public ones now, and the first release's."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

# Pickles of version 0.1.0 name the modules on the right. What they seek is now on the left.
_MOVED = {
    "": "_parametrised copying elementwise normalization products reductions signal spatial vector",
    "._compiler.fuse": "fusion",
    ".nn": "nn._attention nn._linear nn._norms nn._rope",
    ".quant": "quant._matrix quant._quantize",
    ".gpu": "gpu._driver gpu._memory",
    "._cuda.array": "gpu._array",
    "._ops.quant.gpu": "gpu._quant",
}
_SUCCESSORS = {
    f"trueno_cy.{old}": f"trueno_cy{new}" for new, names in _MOVED.items() for old in names.split()
}


class _OldPaths:
    """A finder and loader that answers an old module's path with its successor."""

    def find_spec(self, name: str, *where: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _SUCCESSORS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_SUCCESSORS[module.__name__])


def accept_old_pickles() -> None:
    sys.meta_path.append(_OldPaths())


def publish(namespace: dict[str, Any], *in_pickles: str) -> None:
    """Make a public module the ``__module__`` of what it exports from private ones.

    `in_pickles` names the undocumented objects there that their pickles refer to.
    """
    for name in in_pickles:
        namespace[name].__qualname__ = name
    for name in (*namespace["__all__"], *in_pickles):
        publish_one(namespace.get(name), namespace["__name__"])


def publish_one(value: object, module: str) -> None:
    bases = value.__mro__ if isinstance(value, type) else ()
    methods = (method for base in bases for method in vars(base).values())
    functions = (getattr(method, "__func__", method) for method in methods)
    for each in (value, *(f for f in functions if isinstance(f, FunctionType))):
        home = getattr(each, "__module__", None) or ""
        if home.startswith("trueno_cy") and "._" in home:
            each.__module__ = module
