"""Lets ``import trueno_cy.numpy.random`` and the like find NumPy's own modules."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PREFIX = "trueno_cy."
OURS = frozenset({"trueno_cy.numpy.fft", "trueno_cy.numpy.linalg"})


class _Forwarder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{_PREFIX}numpy.") or name in OURS:
            return None
        if importlib.util.find_spec(name.removeprefix(_PREFIX)) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(
            module.__name__.removeprefix(_PREFIX)
        )


def forward_to_numpy() -> None:
    # First, or the path finder would load a second copy of a nested module.
    sys.meta_path.insert(0, _Forwarder())
