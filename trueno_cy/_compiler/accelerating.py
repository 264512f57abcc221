"""Chooses the modules that get sites, in this process and in its workers."""

import contextlib
import functools
import os
import runpy
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from types import CodeType
from typing import Any

from trueno_cy._compiler.first_import import PACKAGE, around_import
from trueno_cy._compiler.importer import compile_script, finder
from trueno_cy.errors import InvalidInputError

_WORKER_SCRIPT = os.path.join(os.path.dirname(__file__), "worker.py")


class _Inheritance:
    """A worker that unpickles this, before it loads the program, takes over our choices."""

    def __init__(self, script: str | None) -> None:
        self._script = script if finder.takes_own_code else None

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        choices = (sorted(finder.packages), finder.takes_own_code, self._script)
        return runpy.run_path, (_WORKER_SCRIPT, {"choices": choices}, "__worker__")


@contextlib.contextmanager
def _passing_on(spawn: Any) -> Iterator[None]:
    """Add to what the start methods "spawn" and "forkserver" send. They offer no hook for it."""
    yield
    original = spawn.get_preparation_data

    @functools.wraps(original)
    def get_preparation_data(name: str) -> Any:
        data = original(name)
        return data | {PACKAGE: _Inheritance(data.get("init_main_from_path"))}

    spawn.get_preparation_data = get_preparation_data


@contextlib.contextmanager
def _starting_servers(forkserver: Any) -> Iterator[None]:
    """A fork server may load the program before any worker exists, so it needs our choices."""
    yield
    original = forkserver.util.spawnv_passfds

    @functools.wraps(original)
    def spawnv_passfds(path: Any, words: list[Any], descriptors: Any) -> Any:
        code = words.index("-c") + 1 if "-c" in words else 0
        if code and forkserver.__name__ in words[code]:
            _, arguments = forkserver.spawn.get_preparation_data("")[PACKAGE].__reduce__()
            first = f"import runpy; runpy.run_path(*{arguments!a}); "
            words = [*words[:code], first + words[code], *words[code + 1 :]]
        return original(path, words, descriptors)

    forkserver.util.spawnv_passfds = spawnv_passfds


@functools.cache
def _reach_workers() -> None:
    around_import("multiprocessing.spawn", _passing_on)
    around_import("multiprocessing.forkserver", _starting_servers)


def start(packages: Iterable[str] = (), *, own_code: bool = False) -> None:
    finder.packages.update(packages)
    finder.takes_own_code |= own_code
    finder.install()
    _reach_workers()


def start_in_worker(packages: list[str], own_code: bool, script: str | None) -> None:
    def compile_once(source: bytes, filename: str, mode: str) -> CodeType:
        del vars(runpy)["compile"]
        return compile_script(source, filename, mode)

    start(packages, own_code=own_code)
    loaded = getattr(sys.modules["__main__"], "__file__", None)  # by the fork server
    if script not in (None, loaded) and not str(script).endswith(".pyc"):
        vars(runpy)["compile"] = compile_once  # `runpy.run_path` reads it with no loader


def check_package(name: object, argument: str) -> None:
    """Raise unless `name` could be a module's. This imports nothing."""
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be a module's name as a str, got {type(name).__name__}")
    if not all(part.isidentifier() for part in name.split(".")):
        raise InvalidInputError(f"{argument} must be a module's name, as in import, got {name!r}")
    top = name.partition(".")[0]
    if top in (PACKAGE, "__main__"):
        raise InvalidInputError(f"{argument} cannot be {name!r}, which is running already")
    spec = None if top in sys.modules else find_spec(top)
    if spec is None and top not in sys.modules:
        raise InvalidInputError(f"{argument} is {name!r}, but there is no module named {top!r}")


def accelerate(*packages: str) -> None:
    """Run the NumPy code of these packages or modules on trueno_cy's kernels, with no edit.

    Call it before they are imported. They and their submodules then run as under
    ``python -m trueno_cy run``, in the workers of `multiprocessing` too.

    Raises `InvalidInputError`, and changes nothing, if a package is not installed, or if it has
    already been imported without acceleration. Naming a package again does nothing.

    Parameters
    ----------
    *packages : str
        Names as in an ``import`` statement.

    Examples
    --------
    >>> import pathlib, subprocess, sys, tempfile
    >>> program = "import trueno_cy as tc; tc.accelerate('solver'); import solver"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "solver.py").write_text(
    ...         "import numpy as np; print((2 * np.ones(1000) + 1).sum())"
    ...     )
    ...     subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).strip()
    '3000.0'
    """
    if not packages:
        raise TypeError("accelerate: name at least one package")
    for name in packages:
        check_package(name, "accelerate: package")
        if name in sys.modules and not finder.takes(
            name, getattr(sys.modules[name], "__file__", None)
        ):
            raise InvalidInputError(
                f"accelerate: {name!r} has been imported already; call this before importing it"
            )
    start(packages)
