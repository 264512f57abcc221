"""The ways to load a file of `programs`, each of which has ``make()`` and ``run(*inputs)``."""

import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


def _execute(source: str, path: Path) -> ModuleType:
    module = ModuleType(path.stem)
    exec(compile(source, path, "exec"), vars(module))
    return module


def plain(path: Path) -> ModuleType:
    return _execute(path.read_text(), path)


def drop_in(path: Path) -> ModuleType:
    swap = ("^import numpy as np$", "import trueno_cy.numpy as np")
    source, swapped = re.subn(*swap, path.read_text(), flags=re.MULTILINE)
    if not swapped:
        raise ValueError(f"{path.name} has no line 'import numpy as np' to swap")
    return _execute(source, path)


# In a case's spelling, each of these names stands for the case's program, loaded that way.
LOADERS: dict[str, Callable[[Path], ModuleType]] = {"plain": plain, "drop_in": drop_in}
