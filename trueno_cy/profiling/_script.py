"""Runs a script or a module as ``python`` would, but comes back however it ends."""

import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import signal
import sys
import threading
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling._settings import read_at_first_import

INTERRUPTED = 128 + signal.SIGINT


class Program(NamedTuple):
    """What follows ``python`` on a command line."""

    name: str
    is_module: bool
    arguments: list[str]


class Ending(NamedTuple):
    status: int
    was_interrupted: bool = False


class _NotFound(Exception):
    pass


def compile_source(source: bytes | str, filename: str) -> CodeType:
    """Turn the program's source into code. Every program that has a source comes through here."""
    return compile(source, filename, "exec", dont_inherit=True)


def _load_module(name: str, main: ModuleType) -> CodeType:
    """Find a module, or a package's ``__main__``. This imports the packages above it."""
    # No public function finds a module as `python -m` does without also running it.
    finder: Any = runpy
    if name == "__main__":
        _, spec, code = finder._get_main_module_details(_NotFound)
    else:
        _, spec, code = finder._get_module_details(name, _NotFound)
    vars(main).update(
        __file__=spec.origin,
        __cached__=spec.cached,
        __loader__=spec.loader,
        __package__=spec.parent,
        __spec__=spec,
    )
    source = spec.loader.get_source(spec.name) if hasattr(spec.loader, "get_source") else None
    return compile_source(source, code.co_filename) if source else code


def _load_file(path: str, main: ModuleType) -> CodeType:
    with open(path, "rb") as file:
        compiled: CodeType | None = pkgutil.read_code(file) if path.endswith(".pyc") else None
        source = file.read()
    loaders = importlib.machinery
    loader = loaders.SourcelessFileLoader if compiled else loaders.SourceFileLoader
    vars(main).update(__file__=path, __cached__=None, __loader__=loader("__main__", path))
    return compiled or compile_source(source, path)


def _load(program: Program, main: ModuleType) -> CodeType:
    """Return the program's code, with `main`, ``sys.argv`` and ``sys.path`` ready for it."""
    sys.argv = ["-m" if program.is_module else program.name, *program.arguments]
    if program.is_module:
        code = _load_module(program.name, main)
        sys.argv[0] = vars(main)["__file__"]
        return code
    path = os.getcwd() if program.name == "." else program.name
    path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    if not sys.flags.safe_path:
        del sys.path[0]  # the working directory, which `-m trueno_cy` put there
    if pkgutil.get_importer(path) is not None:  # a folder or a zip archive
        sys.path.insert(0, path)
        return _load_module("__main__", main)
    if not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    return _load_file(path, main)


def _show(error: BaseException) -> None:
    """Hand an uncaught exception to ``sys.excepthook``, without the frames that started it all."""
    frames = error.__traceback__
    launchers = (__name__, "runpy")
    while frames and frames.tb_frame.f_globals.get("__name__") in launchers:
        frames = frames.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, frames
    try:
        sys.excepthook(type(error), error.with_traceback(frames), frames)
    except Exception as second:
        sys.__excepthook__(type(second), second, second.__traceback__)


def _execute(program: Program, main: ModuleType) -> Ending:
    try:
        exec(_load(program, main), vars(main))
    except _NotFound as error:
        raise InvalidInputError(str(error)) from None
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return Ending(ending.code or 0)
        print(ending.code, file=sys.stderr)
        return Ending(1)
    except BaseException as error:
        uncaught = error
    else:
        return Ending(0)
    # Outside the handler, so that an error in the hook has no context.
    try:
        _show(uncaught)
    except SystemExit as ending:
        return Ending(ending.code if isinstance(ending.code, int) else int(ending.code is not None))
    return Ending(INTERRUPTED, True) if isinstance(uncaught, KeyboardInterrupt) else Ending(1)


def run(program: Program, backend: str | None = None) -> Ending:
    """Run the program as ``__main__``, and say how it ended once its threads have ended too.

    The process stays the program's, since its ``atexit`` functions have yet to run.
    """
    if not program.is_module and not os.path.exists(program.name):
        raise InvalidInputError(f"there is no script {program.name!r}")
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    process, threads = os.getpid(), set(threading.enumerate())
    with read_at_first_import(backend):
        sys.modules["__main__"] = main
        ending = _execute(program, main)
        if not all(thread.daemon for thread in set(threading.enumerate()) - threads):
            # What the interpreter does at its end. A mere join would wait for idle pools for ever.
            threading._shutdown()  # type: ignore[attr-defined]
    if os.getpid() != process:
        sys.exit(exit_status(ending))  # a forked child must not report in its parent's place
    return ending


def exit_status(ending: Ending) -> int:
    """Return the status to exit with. After Ctrl-C, raise so that the process ends by SIGINT."""
    if ending.was_interrupted:
        sys.excepthook = lambda *shown_already: None
        raise KeyboardInterrupt
    return ending.status
