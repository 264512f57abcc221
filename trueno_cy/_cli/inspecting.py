"""What the commands ``profile``, ``trace`` and ``diff`` do. Each returns its exit status.

They import the rest of the package only once the program has had its chance to.
"""

import argparse
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from trueno_cy._cli import script, trial
from trueno_cy._cli.watching import from_first_import
from trueno_cy._text import print_text
from trueno_cy.errors import InvalidInputError, TruenoError


def _run(options: argparse.Namespace, **keywords: Any) -> tuple[script.Ending, Any]:
    """Run the program inside the function of `trueno_cy.profiling` that has the command's name."""

    def opener() -> Any:
        return getattr(import_module("trueno_cy.profiling"), options.command)(**keywords)

    program = script.Program(options.script, options.is_module, options.arguments)
    script.set_path(program)
    with from_first_import(opener, options.backend) as opened:
        ending = script.run(program)
    return ending, opened[0]


def _destination(path: str, program: str) -> str:
    """Refuse a hopeless path before a long run, and fix it against a change of directory."""
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.isdir(path) or not path:
        raise InvalidInputError(f"cannot write {path!r}: it is a directory")
    if os.path.realpath(path) == os.path.realpath(program):
        raise InvalidInputError(f"cannot write {path!r}: it is the script")
    if path.endswith(".py"):  # the option's value was forgotten, and the script took its place
        raise InvalidInputError(f"cannot write {path!r}: it names a Python source file")
    if not os.path.isdir(folder):
        raise InvalidInputError(f"cannot write {path!r}: there is no directory {folder!r}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InvalidInputError(f"cannot write {path!r}: permission denied")
    return os.path.abspath(path)


def _save(writers: dict[str, Callable[[str], object]]) -> None:
    """Write every file that can be written, and then raise the first failure."""
    failures = []
    for path, write in writers.items():
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)  # the script may have removed it
            write(path)
        except (TruenoError, OSError, ImportError) as error:
            failures.append(error)
    if failures:
        raise failures[0]


def profile(options: argparse.Namespace) -> int:
    writers: dict[str, Callable[[str], object]] = {
        "json": lambda path: write_text(path, profiler.to_json()),
        "html": lambda path: write_text(path, profiler.to_html()),
        "chrome_trace": lambda path: profiler.write_chrome_trace(path),
        "roofline": lambda path: profiler.plot_roofline(path),
    }
    asked: dict[str, Callable[[str], object]] = {}
    for kind, write in writers.items():
        if (given := getattr(options, kind)) is not None:
            path = _destination(given, options.script)
            if os.path.realpath(path) in map(os.path.realpath, asked):
                raise InvalidInputError(f"cannot write {given!r}: two reports would share it")
            asked[path] = write
    trial.check(options.backend, options.roofline)
    stdout = sys.stdout
    ending, profiler = _run(options, tiles=options.tiles)
    from trueno_cy.profiling._files import write_text

    try:
        _save(asked)
    finally:
        print_text(profiler.summary(), stdout)
    return script.exit_status(ending)


def trace(options: argparse.Namespace) -> int:
    path, stderr = _destination(options.output, options.script), sys.stderr
    trial.check(options.backend)
    ending, recorded = _run(options, keep=options.keep, max_bytes=options.max_bytes)
    from trueno_cy._text import counted
    from trueno_cy.profiling import _report

    recorded._calls.machine.update(_report.machine())  # the script may have chosen its own
    _save({path: recorded.save})
    print_text(f"saved {counted(len(recorded), 'call')} in {options.output}", stderr)
    return script.exit_status(ending)


def diff(options: argparse.Namespace) -> int:
    from trueno_cy._text import counted, one_line
    from trueno_cy.profiling import Trace

    paths = {"expected": options.reference, "got": options.other}
    traces = [Trace.load(path, max_bytes=options.max_bytes) for path in paths.values()]
    if not any(traces):
        raise InvalidInputError(
            "nothing was compared, since neither trace has a call. Only trueno_cy's functions are "
            "traced, and not those of a child process"
        )
    found = traces[1].find_divergence(traces[0], options.rtol, options.atol)
    for (role, path), loaded in zip(paths.items(), traces, strict=True):
        origin = f"backend {loaded.machine.get('backend')}, {loaded.machine.get('cpu')}"
        line = f"{role + ':':<10}{path} ({counted(len(loaded), 'call')}, {origin})"
        print_text(one_line(line), sys.stdout)
    print_text(found.explain() if found else "No divergence.", sys.stdout)
    return 1 if found else 0
