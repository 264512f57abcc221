"""The ways to load a file of `programs`, each of which has ``make()`` and ``run(*inputs)``."""

import importlib
import re
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))
PURE_PYTHON = sorted(Path(__file__).with_name("pure_python").glob("*.py"))
REWRITES = Path(__file__).with_name("numba_rewrites")


def _execute(source: str, path: Path, compiler: Callable[..., CodeType] = compile) -> ModuleType:
    module = ModuleType(path.stem)
    exec(compiler(source, str(path), "exec"), vars(module))
    return module


def plain(path: Path) -> ModuleType:
    return _execute(path.read_text(), path)


def accelerated(path: Path) -> ModuleType:
    # Imported here, so that NumPy's processes never load it.
    bytecode = importlib.import_module("trueno_cy._compiler.bytecode")
    return _execute(path.read_text(), path, bytecode.compile_with_sites)


def numba_rewrite(path: Path) -> ModuleType:
    """Load the program's rewrite, which has only ``run``."""
    return plain(REWRITES / path.name)


def drop_in(path: Path) -> ModuleType:
    swap = ("^import numpy as np$", "import trueno_cy.numpy as np")
    source, swapped = re.subn(*swap, path.read_text(), flags=re.MULTILINE)
    if not swapped:
        raise ValueError(f"{path.name} has no line 'import numpy as np' to swap")
    return _execute(source, path)


# In a case's spelling, each of these names stands for the case's program, loaded that way.
LOADERS: dict[str, Callable[[Path], ModuleType]] = {
    x.__name__: x for x in (plain, accelerated, numba_rewrite, drop_in)
}
