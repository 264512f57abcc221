"""No call crashes or hangs the interpreter, nor upsets a sanitizer."""

import re
import shutil
import sys

import pytest

from tests.support.backends import CPU_BACKENDS
from tests.support.programs import ROOT, attempt, require, run


def fuzz(first, count, **options):
    done = attempt(
        sys.executable, "-m", "tests.fuzz.random_calls", str(first), str(count), **options
    )
    last = done.stdout.splitlines()[-1:]
    assert done.returncode == 0, f"{last}\n{done.stderr[-5000:]}"
    answered, never = re.fullmatch(r"(\d+) of \d+ answered; never: (.*)", last[0]).groups()
    assert int(answered) > 0.4 * count and never == "[]"


def test_random_calls():
    fuzz(0, 5000)


@pytest.fixture(scope="module")
def sanitized():
    """Return how to run a copy with the sanitizers in its drivers and its best kernels."""
    require("gcc")
    folder = ROOT / "build" / "sanitized"
    # The copies keep their dates, so a later run rebuilds only what has changed.
    for part in ("trueno_cy", "tests", "cuda_src", "examples"):
        shutil.rmtree(folder / part, ignore_errors=True)
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("*.so", "*.pyc"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy2(ROOT / name, folder)
    switches = {"CC": "gcc", "TRUENO_DEBUG": "sanitize", "TRUENO_TARGETS": str(CPU_BACKENDS[-1])}
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=folder, **switches)
    runtimes = (
        run("gcc", f"-print-file-name={name}").strip() for name in ("libasan.so", "libstdc++.so")
    )
    return {
        "cwd": folder,
        "LD_PRELOAD": " ".join(runtimes),
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
    }


# One test, so that parallel workers do not each build the kernels.
@pytest.mark.slow
def test_under_the_sanitizers(sanitized):
    modules = list((sanitized["cwd"] / "trueno_cy").rglob("*.so"))
    assert len(modules) == len(list((ROOT / "trueno_cy").rglob("*.pyx"))) + 1  # Cython's helpers
    assert all(b"__asan_report_load" in module.read_bytes() for module in modules)
    overrun = """if True:
        import numpy as np, trueno_cy as tc
        tc.exp(np.lib.stride_tricks.as_strided(np.ones(5000), (6000,)))"""
    assert "heap-buffer-overflow" in attempt(sys.executable, "-c", overrun, **sanitized).stderr
    fuzz(100_000, 8000, **sanitized)
    run(sys.executable, "-m", "pytest", "-q", "tests/golden/test_pinned.py", **sanitized)
