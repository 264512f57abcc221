"""What the commands ``profile``, ``trace`` and ``diff`` do. Each returns its exit status."""

import argparse
import os
import sys

from trueno_cy._text import counted, one_line
from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling import _profiler, _roofline, _script, _trace
from trueno_cy.profiling._files import write_text


def _destination(path: str, script: str) -> str:
    """Refuse a hopeless path before a long run, and fix it against a change of directory."""
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.isdir(path) or not path:
        raise InvalidInputError(f"cannot write {path!r}: it is a directory")
    if os.path.realpath(path) == os.path.realpath(script):
        raise InvalidInputError(f"cannot write {path!r}: it is the script")
    if not os.path.isdir(folder):
        raise InvalidInputError(f"cannot write {path!r}: there is no directory {folder!r}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InvalidInputError(f"cannot write {path!r}: permission denied")
    return os.path.abspath(path)


def profile(options: argparse.Namespace) -> int:
    asked = {kind: getattr(options, kind) for kind in ("json", "html", "chrome_trace", "roofline")}
    paths = {
        kind: _destination(path, options.script) for kind, path in asked.items() if path is not None
    }
    if "roofline" in paths:
        _roofline.picture_format(paths["roofline"])
    with _profiler.profile(tiles=options.tiles) as profiler:
        status = _script.run(options.script, options.arguments, options.backend)
    print(profiler.summary())
    if "json" in paths:
        write_text(paths["json"], profiler.to_json())
    if "html" in paths:
        write_text(paths["html"], profiler.to_html())
    if "chrome_trace" in paths:
        profiler.write_chrome_trace(paths["chrome_trace"])
    if "roofline" in paths:
        profiler.plot_roofline(paths["roofline"])
    return status


def trace(options: argparse.Namespace) -> int:
    path = _destination(options.output, options.script)
    with _trace.trace(options.keep, max_bytes=options.max_bytes) as recorded:
        status = _script.run(options.script, options.arguments, options.backend)
    if options.backend:
        recorded._calls.machine["backend"] = options.backend.lower()
    recorded.save(path)
    print(f"saved {counted(len(recorded), 'call')} in {options.output}", file=sys.stderr)
    return status


def diff(options: argparse.Namespace) -> int:
    paths = {"expected": options.reference, "got": options.other}
    traces = [_trace.Trace.load(path, max_bytes=options.max_bytes) for path in paths.values()]
    found = traces[1].find_divergence(traces[0], options.rtol, options.atol)
    for (role, path), loaded in zip(paths.items(), traces, strict=True):
        origin = f"backend {loaded.machine.get('backend')}, {loaded.machine.get('cpu')}"
        print(one_line(f"{role + ':':<10}{path} ({counted(len(loaded), 'call')}, {origin})"))
    print(found.explain() if found else "No divergence.")
    return 1 if found else 0
