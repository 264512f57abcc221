"""Run NumPy's installed tests on `trueno_cy.numpy`: ``python -m tests.drop_in.numpy_suite``.

There are three runs: on plain NumPy; swapped; and, for the tests that this breaks, swapped with
NumPy's floating-point warnings added to our results. A test that passes in the third run failed
for want of such a warning and for nothing else.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy

from tests.support.programs import ROOT

NUMPY = Path(numpy.__file__).parent
FILES = (
    "_core/tests/test_umath.py",
    "_core/tests/test_ufunc.py",
    "_core/tests/test_numeric.py",
    *(f"_core/tests/test_multiarray.py::Test{name}" for name in ("Dot", "Matmul")),
    "lib/tests/test_nanfunctions.py",
    "lib/tests/test_function_base.py",
    "linalg/tests/test_linalg.py",
)
# NumPy's tests expect any warning to be an error, but for those about the tests themselves.
SETTINGS = """
[pytest]
filterwarnings =
    error
    ignore:the matrix subclass is not
    ignore::pytest.PytestWarning
"""


@dataclass(frozen=True)
class Outcome:
    """Of the tests that pass on plain NumPy."""

    passed: set[str]
    want_warning: set[str]
    failed: dict[str, str]  # with the message
    kernel_calls: dict[str, int]

    @property
    def rate(self):
        return len(self.passed) / (len(self.passed) + len(self.failed))

    def __str__(self):
        columns = (self.kernel_calls, self.passed, self.want_warning, self.failed)
        columns += ([test for test, calls in self.kernel_calls.items() if calls],)
        row = "{:<22}" + "{:>16}" * len(columns)
        titles = ("pass on NumPy", "pass swapped", "want a warning", "fail", "ran a kernel")
        lines = [f"{test}\n    {message[:200]!r}" for test, message in sorted(self.failed.items())]
        lines += ["", row.format(f"NumPy {numpy.__version__}", *titles)]
        for file in sorted({test.partition("::")[0] for test in self.kernel_calls}):
            counts = (sum(test.startswith(file) for test in column) for column in columns)
            lines.append(row.format(Path(file).stem, *counts))
        lines.append(row.format("total", *map(len, columns)))
        lines.append(f"{self.rate:.2%} pass, apart from those that want a floating-point warning.")
        lines.append(f"Our kernels ran {sum(self.kernel_calls.values()):,} calls.")
        return "\n".join(lines)


def run(mode, root, files, only=None):
    """Return a record of each test, from a process of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text(SETTINGS)
        command = [sys.executable, "-m", "pytest", "-c", "pytest.ini", "-q", "--tb=line"]
        command += ["-p", "no:cacheprovider", "-p", "tests.drop_in.numpy_plugin"]
        command += [f"--rootdir={root}", f"--confcutdir={root}", "-m", "not slow"]
        command += [f"--mode={mode}", "--report=report.json", *(root / file for file in files)]
        if only is not None:
            (folder / "only.json").write_text(json.dumps(sorted(only)))
            command.append("--only=only.json")
        # Some tests are named in the order of a set.
        path = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
        environment = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "0"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode not in (0, 1) or not (folder / "report.json").exists():
            output = done.stdout[-2000:] + done.stderr[:2000]  # a crash names its place first
            raise RuntimeError(f"the {mode} run ended with status {done.returncode}:\n{output}")
        return json.loads((folder / "report.json").read_text())


def passing(records):
    return {test for test, record in records.items() if record["passed"]}


def compare(root=NUMPY, files=FILES):
    expected = passing(run("numpy", root, files))
    swapped = run("swapped", root, files)
    broken = expected - passing(swapped)
    warned = run("warning", root, files, broken) if broken & swapped.keys() else {}
    # Passing the second time is not enough, or a test that fails at random would be excused.
    excused = {test for test in passing(warned) if warned[test]["lent"]}
    records = {test: {"failure": "not collected", "kernels": 0} for test in expected} | swapped
    failed = {test: records[test]["failure"] for test in broken - excused}
    calls = {test: records[test]["kernels"] for test in expected}
    return Outcome(expected - broken, excused, failed, calls)


if __name__ == "__main__":
    print(compare())
