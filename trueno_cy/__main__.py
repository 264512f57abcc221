"""The command line. With no command it prints the CPU, the backends and the threads."""

import argparse
import math
import sys
from collections.abc import Sequence

import trueno_cy as tc
from trueno_cy import _quick_bench


def _positive_seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")
    return seconds


def _show_config(options: argparse.Namespace) -> int:
    tc.show_config()
    return 0


def _bench(options: argparse.Namespace) -> int:
    return 0 if _quick_bench.compare_with_numpy(options.seconds) else 1


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = argparse.ArgumentParser(prog="python -m trueno_cy", description=__doc__)
    parser.set_defaults(run=_show_config)
    commands = parser.add_subparsers(title="commands")

    bench = commands.add_parser("bench", help="compare the speed with NumPy's on this machine")
    bench.add_argument(
        "--seconds", type=_positive_seconds, default=10.0, help="about how long (default: 10)"
    )
    bench.set_defaults(run=_bench)

    options = parser.parse_args(arguments)
    status: int = options.run(options)
    return status


if __name__ == "__main__":
    sys.exit(main())
