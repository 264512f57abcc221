"""Lets a script set our variables before it imports us, although the command already has."""

import contextlib
import copy
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from trueno_cy import backends

_PACKAGE = "trueno_cy"


class _FirstImport:
    """A finder and loader of the package, which has been taken out of ``sys.modules``."""

    def __init__(self, backend: str | None) -> None:
        self._backend = backend
        names = [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]
        self._hidden = {name: sys.modules.pop(name) for name in names}

    def find_spec(self, name: str, *where: object) -> ModuleSpec | None:
        if name != _PACKAGE:
            return None
        spec: Any = copy.copy(self._hidden[name].__spec__)
        spec.loader = self
        return spec  # type: ignore[no-any-return]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.restore()
        backends.read_variables(self._backend)

    def restore(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            sys.modules.update(self._hidden)


@contextlib.contextmanager
def read_at_first_import(backend: str | None) -> Iterator[None]:
    """Read the variables again when the block first imports us. `backend` overrides them."""
    backends.read_variables(backend)
    hook = _FirstImport(backend)
    sys.meta_path.insert(0, hook)
    try:
        yield
    finally:
        hook.restore()
