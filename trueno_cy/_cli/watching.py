"""Opens a profile, a trace or a check at the moment when the program loads our package."""

import contextlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from types import ModuleType
from typing import Any

from trueno_cy._compiler.first_import import PACKAGE, around_import

_BACKEND = "TRUENO_BACKEND"


@contextlib.contextmanager
def from_first_import(
    opener: Callable[[], AbstractContextManager[Any]], backend: str | None = None
) -> Iterator[list[Any]]:
    """Give the block a list that holds, by its end, the value of the context ``opener()``."""
    opened: list[Any] = []

    @contextlib.contextmanager
    def around(package: ModuleType) -> Iterator[None]:
        overridden = None if backend is None else os.environ.pop(_BACKEND, None)
        try:
            yield
        finally:
            if overridden is not None:
                os.environ[_BACKEND] = overridden
        if backend is not None:
            package.backends.read_variables(backend)
        opened.append(stack.enter_context(opener()))

    with contextlib.ExitStack() as stack:
        around_import(PACKAGE, around)
        yield opened
        import_module(PACKAGE)
