"""Checks the options that need NumPy or our kernels, in a process of its own.

The command's own process must leave their loading to the program.
"""

import ast
import sys

from trueno_cy.errors import InvalidInputError, TruenoError


def check(backend: str | None, roofline: str | None = None) -> None:
    if backend is None and roofline is None:
        return
    import subprocess  # slow to import, and rarely needed

    command = [sys.executable, "-m", __name__, repr((backend, roofline))]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise InvalidInputError(done.stderr.strip().rpartition("\n")[2])


def _check_here(backend: str | None, roofline: str | None) -> None:
    from trueno_cy import backends
    from trueno_cy.profiling import _roofline

    backends.read_variables(backend)
    if roofline is not None:
        _roofline.picture_format(roofline)


if __name__ == "__main__":
    try:
        _check_here(*ast.literal_eval(sys.argv[1]))
    except (TruenoError, ImportError) as error:
        sys.exit(str(error))
