"""The command line. With no command it prints the CPU, the backends and the threads."""

import argparse
import math
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from trueno_cy._cli import inspecting, running
from trueno_cy._compiler.first_import import release_bare_package
from trueno_cy.errors import TruenoError


def _positive_seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")
    return seconds


def _byte_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of bytes, got {text!r}")
    return int(text)


def _show_config(options: argparse.Namespace) -> int:
    import_module("trueno_cy").show_config()
    return 0


def _bench(options: argparse.Namespace) -> int:
    from trueno_cy._cli import quick_bench

    return 0 if quick_bench.compare_with_numpy(options.seconds) else 1


def _inspect(options: argparse.Namespace) -> int:
    status: int = getattr(inspecting, options.command)(options)
    return status


def _add_script_command(commands: Any, name: str, about: str) -> argparse.ArgumentParser:
    """Add a command that runs a program. `_parse` fills in `is_module` and `arguments`."""
    command: argparse.ArgumentParser = commands.add_parser(
        name,
        help=about,
        usage="%(prog)s [options] (SCRIPT | -m MODULE) [arguments]",
        epilog="Options come first: everything after the script or module belongs to it.",
        allow_abbrev=False,
    )
    command.add_argument("script", metavar="SCRIPT", help="a file, a folder or a zip archive")
    command.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as python -m does"
    )
    return command


def _add_run_command(commands: Any) -> None:
    run = _add_script_command(commands, "run", "run an unedited NumPy program faster")
    run.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="accelerate this installed package too; may be repeated",
    )
    run.add_argument(
        "--report", action="store_true", help="list the lines by time, and what held each back"
    )
    run.add_argument(
        "--check", action="store_true", help="compare each accelerated line with NumPy's result"
    )
    run.set_defaults(run=running.run)


def _add_inspecting_commands(commands: Any) -> None:
    profile = _add_script_command(commands, "profile", "run a script and show where its time goes")
    profile.add_argument("--json", metavar="FILE", help="save the figures")
    profile.add_argument("--html", metavar="FILE", help="save the tables")
    profile.add_argument("--chrome-trace", metavar="FILE", help="save a timeline for Perfetto")
    profile.add_argument("--roofline", metavar="FILE", help="save a picture; needs matplotlib")
    profile.add_argument("--tiles", action="store_true", help="time the kernels' tiles too")

    trace = _add_script_command(commands, "trace", "run a script and save a hash of every result")
    trace.add_argument("-o", "--output", metavar="FILE", help="where to save; required")
    trace.add_argument("--keep", action="store_true", help="save the results themselves too")

    for command in (profile, trace):
        command.add_argument("--backend", metavar="B", help="run on this backend")
        command.set_defaults(run=_inspect)

    diff = commands.add_parser(
        "diff",
        help="find the first call that differs between two traces",
        epilog="The exit status is 0 if they agree, 1 at a divergence, and 2 for an error.",
    )
    diff.add_argument("reference", metavar="A", help="the trace with the expected results")
    diff.add_argument("other", metavar="B", help="the trace to check")
    for name, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        diff.add_argument(name, type=float, default=0.0, help=f"{kind} tolerance; needs --keep")

    for command in (trace, diff):
        about = "the most bytes of kept results (default: 2**30)"
        command.add_argument(
            "--max-bytes", type=_byte_count, default=2**30, metavar="N", help=about
        )
    diff.set_defaults(run=_inspect)


def _split(command: argparse.ArgumentParser, words: list[str]) -> tuple[list[str], list[str]]:
    """Cut after the script's name, since argparse would look for its own options beyond it."""
    position = 0
    while position < len(words) and (word := words[position]).startswith("-"):
        if word.startswith("-m") and word != "-m":
            return [*words[:position], "-m", word[2:]], words[position + 1 :]
        action = command._option_string_actions.get(word)
        position += 2 if action and action.nargs != 0 else 1
        if word in ("-m", "--"):
            break
    return words[: position + 1], words[position + 1 :]


def _parse(parser: argparse.ArgumentParser, commands: Any, words: list[str]) -> argparse.Namespace:
    command = commands.choices.get(words[0]) if words else None
    if command is None or command.get_default("is_module") is None:
        return parser.parse_args(words)
    ours, theirs = _split(command, words[1:])
    options = parser.parse_args([words[0], *ours], argparse.Namespace(arguments=theirs))
    if options.command == "trace" and options.output is None:
        program = shlex.join(["-m"] * options.is_module + [options.script])
        command.error(
            "-o FILE is required, and must come before the script, since everything after the "
            f"script belongs to it: {command.prog} -o FILE {program} [arguments]"
        )
    return options


def _options(words: list[str], name: str) -> argparse.Namespace:
    if words[:1] == ["run"] and words[1:] and not words[1].startswith("-"):
        # The commonest line has no options, and making the parser would delay its start.
        defaults = {"is_module": False, "include": [], "report": False, "check": False}
        return argparse.Namespace(
            command="run", run=running.run, script=words[1], arguments=words[2:], **defaults
        )
    parser = argparse.ArgumentParser(prog=name, description=__doc__)
    parser.set_defaults(run=_show_config)
    commands = parser.add_subparsers(title="commands", dest="command")

    _add_run_command(commands)
    bench = commands.add_parser("bench", help="compare the speed with NumPy's on this machine")
    bench.add_argument(
        "--seconds", type=_positive_seconds, default=10.0, help="about how long (default: 10)"
    )
    bench.set_defaults(run=_bench)
    _add_inspecting_commands(commands)

    return _parse(parser, commands, words)


def main(arguments: Sequence[str] | None = None, name: str = "python -m trueno_cy") -> int:
    """Run a command and return its exit status."""
    options = _options(list(sys.argv[1:] if arguments is None else arguments), name)
    release_bare_package()
    try:
        status: int = options.run(options)
    except (TruenoError, OSError, ImportError) as error:
        command = " ".join(filter(None, (name, options.command)))
        print(f"{command}: error: {error}", file=sys.stderr)
        return 2
    return status


if __name__ == "__main__":
    sys.exit(main())
