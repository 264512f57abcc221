"""Running other programs, and Python in a fresh process."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_OUR_VARIABLES = ("TRUENO_BACKEND", "TRUENO_NUM_THREADS", "OMP_NUM_THREADS", "PYTHONPATH")
# In seconds. An emulator needs longer.
_PATIENCE = float(os.environ.get("TRUENO_TEST_TIMEOUT", "60"))
# What a program may use that some systems lack.
_FEATURES = {
    "/proc/": sys.platform == "linux",
    **dict.fromkeys(("os.fork(", "setitimer(", "import resource"), os.name == "posix"),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes or forks")
# The statuses after Ctrl-C and after `exit(259)`.
INTERRUPTED, LARGE_STATUS = (-signal.SIGINT, 3) if os.name == "posix" else (0xC000013A, 259)


def missing(name):
    """Skip the test for want of something, except in CI, which installs everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(program)


def attempt(*command, cwd=ROOT, timeout=900, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in _OUR_VARIABLES} | variables
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout
    )


def run(*command, **options):
    """Return the output of a command that must succeed."""
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def python(code, **variables):
    """Return what `code` prints in a new interpreter. A hang fails the test."""
    for feature, is_present in _FEATURES.items():
        if feature in code and not is_present:
            pytest.skip(f"this system lacks {feature}")
    return run(sys.executable, "-c", textwrap.dedent(code), timeout=_PATIENCE, **variables).strip()
