"""Runs a script as ``python SCRIPT ARGUMENTS`` would, but comes back however it ends."""

import os
import pkgutil
import sys
import threading
import traceback
from types import ModuleType
from typing import Any

from trueno_cy import backends
from trueno_cy._core import kernels
from trueno_cy.errors import InvalidInputError


def _code_of(script: str) -> Any:
    """Of a source file, a compiled one or a zip archive."""
    archive: Any = pkgutil.get_importer(script)
    if archive is not None:
        sys.path[0] = script
        return archive.get_code("__main__")
    with open(script, "rb") as file:
        compiled = pkgutil.read_code(file)
        file.seek(0)
        return compiled or compile(file.read(), script, "exec", dont_inherit=True)


def _status_of(script: str, module: ModuleType) -> int:
    try:
        exec(_code_of(script), vars(module))
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is not vars(module):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def run(script: str, arguments: list[str], backend: str | None) -> int:
    """Return the exit status, once the script's threads have ended too."""
    if not os.path.isfile(script):
        raise InvalidInputError(f"there is no script {script!r}")
    module = ModuleType("__main__")
    module.__file__ = script = os.path.abspath(script)
    saved, target = (sys.argv, sys.path[:], sys.modules["__main__"]), kernels.current()
    process, threads = os.getpid(), set(threading.enumerate())
    # As the default, the backend holds on the script's other threads too.
    with backends.use_backend(backend or backends.get_backend()):
        kernels.set_default(kernels.current())
    sys.argv, sys.modules["__main__"] = [script, *arguments], module
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    try:
        status = _status_of(script, module)
        if not all(thread.daemon for thread in set(threading.enumerate()) - threads):
            # What the interpreter does at its end. A mere join would wait for idle pools for ever.
            threading._shutdown()  # type: ignore[attr-defined]
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"] = saved
        kernels.set_default(target)
    if os.getpid() != process:
        sys.exit(status)  # a forked child must not report in its parent's place
    return status
