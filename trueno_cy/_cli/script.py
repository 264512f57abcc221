"""Runs a script or a module as ``python`` would, but comes back however it ends."""

import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import sys
import threading
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from trueno_cy.errors import InvalidInputError

INTERRUPTED = 130  # what a shell reports after SIGINT

Compiler = Callable[[bytes, str], CodeType]


class Program(NamedTuple):
    """What follows ``python`` on a command line."""

    name: str
    is_module: bool
    arguments: list[str]


class Ending(NamedTuple):
    status: int
    was_interrupted: bool = False


class NotFoundError(InvalidInputError):
    """There is no such program."""

    def __init__(self, message: str, as_python_says: str, status: int) -> None:
        super().__init__(message)
        self.as_python_says, self.status = as_python_says, status


def _compile(source: bytes, filename: str) -> CodeType:
    return compile(source, filename, "exec", dont_inherit=True)


def _path_of(program: Program) -> str:
    path = os.getcwd() if program.name == "." else program.name
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _is_archive_or_folder(path: str) -> bool:
    return pkgutil.get_importer(path) is not None


def _forget_namesakes(folder: str) -> None:
    """Let the program's own modules win over those of the same name that only we have imported."""
    names = list(sys.modules)
    ours = names[names.index("site" if "site" in names else "__main__") + 1 :]
    for name in sys.stdlib_module_names.intersection(ours):
        spec = importlib.machinery.PathFinder.find_spec(name, [folder])
        if spec and spec.origin and spec.origin != getattr(sys.modules[name], "__file__", None):
            for loaded in ours:
                if loaded.partition(".")[0] == name:
                    del sys.modules[loaded]


def set_path(program: Program) -> None:
    """Put the program's folder first in ``sys.path``."""
    if program.is_module:
        return
    path = _path_of(program)
    if not sys.flags.safe_path:
        del sys.path[0]  # the working directory, which `-m trueno_cy` put there
    if _is_archive_or_folder(path):
        sys.path.insert(0, path)
    elif not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    _forget_namesakes(sys.path[0])


def _load_file(program: Program, main: ModuleType, compiler: Compiler) -> CodeType:
    path = _path_of(program)
    try:
        with open(path, "rb") as file:
            compiled: CodeType | None = pkgutil.read_code(file) if path.endswith(".pyc") else None
            source = file.read()
    except OSError as error:
        reason = f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}"
        message = reason if os.path.exists(path) else f"there is no script {program.name!r}"
        raise NotFoundError(message, f"{sys.orig_argv[0]}: {reason}", 2) from None
    loaders = importlib.machinery
    loader = loaders.SourcelessFileLoader if compiled else loaders.SourceFileLoader
    vars(main).update(__file__=path, __cached__=None, __loader__=loader("__main__", path))
    return compiled or compiler(source, path)


def _start(program: Program, main: ModuleType, compiler: Compiler) -> None:
    sys.argv = ["-m" if program.is_module else program.name, *program.arguments]
    if not program.is_module and not _is_archive_or_folder(_path_of(program)):
        exec(_load_file(program, main, compiler), vars(main))
        return
    launcher: Any = runpy  # no public function does what the interpreter itself calls
    try:
        name = program.name if program.is_module else "__main__"
        launcher._run_module_as_main(name, program.is_module)
    except SystemExit as ending:
        if isinstance(reason := ending.__context__, launcher._Error):
            raise NotFoundError(str(reason), f"{sys.executable}: {reason}", 1) from None
        raise


def _show(error: BaseException) -> None:
    """Hand an uncaught exception to ``sys.excepthook``, without the frames that started it all."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, frames
    try:
        sys.excepthook(type(error), error.with_traceback(frames), frames)
    except Exception as second:
        sys.__excepthook__(type(second), second, second.__traceback__)


def _execute(program: Program, main: ModuleType, compiler: Compiler) -> Ending:
    try:
        _start(program, main, compiler)
    except NotFoundError:
        raise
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


def run(program: Program, compiler: Compiler = _compile) -> Ending:
    """Run the program as ``__main__``, and say how it ended once its threads have ended too.

    Call `set_path` first. The process stays the program's, for its ``atexit`` functions.
    """
    main = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    process, threads = os.getpid(), set(threading.enumerate())
    sys.modules["__main__"] = main
    ending = _execute(program, main, compiler)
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
