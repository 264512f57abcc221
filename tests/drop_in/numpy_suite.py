"""Run NumPy's installed tests on `trueno_cy.numpy`: ``python -m tests.drop_in.numpy_suite``.

They run on plain NumPy and then swapped. Only those in `KNOWN_FAILURES` may pass the first run and
fail the second.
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
_OF_MULTIARRAY = ("Dot", "Matmul", "Vdot", "Stats", "Methods", "Take", "Compress", "Where")
_OF_LIB = (
    "nanfunctions",
    "function_base",
    "histograms",
    "arraysetops",
    "shape_base",
    "twodim_base",
)
FILES = (
    "_core/tests/test_umath.py",
    "_core/tests/test_ufunc.py",
    "_core/tests/test_umath_complex.py",
    "_core/tests/test_half.py",
    "_core/tests/test_numeric.py",
    "_core/tests/test_einsum.py",
    "_core/tests/test_indexing.py",
    *(f"_core/tests/test_multiarray.py::Test{name}" for name in _OF_MULTIARRAY),
    *(f"lib/tests/test_{name}.py" for name in _OF_LIB),
    "fft/tests/test_pocketfft.py",
    "linalg/tests/test_linalg.py",
)
LAST_BITS = "it wants equal bits from a kernel and a fallback"
IDENTITY = "it needs the very object that NumPy has"
KNOWN_FAILURES = {
    f"_core/tests/test_{test}": reason
    for test, reason in {
        "umath.py::test_memoverlap_accumulate_symmetric[hypot-d]": LAST_BITS,
        "umath.py::test_memoverlap_accumulate_symmetric[hypot-f]": LAST_BITS,
        "umath.py::test_memoverlap_accumulate_symmetric[logaddexp-f]": LAST_BITS,
        "ufunc.py::TestUfunc::test_pickle_withstring": IDENTITY,
        "umath.py::TestAdd_newdoc_ufunc::test_ufunc_arg": IDENTITY,
        "umath.py::TestSpecialMethods::test_ufunc_override_with_super": IDENTITY,
        "umath.py::TestSpecialMethods::test_ufunc_docstring": "it edits a ufunc's `__dict__`",
    }.items()
}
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
    failed: dict[str, str]  # with the message
    kernel_calls: dict[str, int]

    @property
    def rate(self):
        return len(self.passed) / (len(self.passed) + len(self.failed))

    @property
    def unexpected(self):
        return {test: text for test, text in self.failed.items() if test not in KNOWN_FAILURES}

    def __str__(self):
        columns = (self.kernel_calls, self.passed, self.failed)
        columns += ([test for test, calls in self.kernel_calls.items() if calls],)
        row = "{:<22}" + "{:>16}" * len(columns)
        titles = ("pass on NumPy", "pass swapped", "fail", "ran a kernel")
        lines = [
            f"{test}\n    {KNOWN_FAILURES.get(test) or 'UNEXPECTED: ' + repr(message[:200])}"
            for test, message in sorted(self.failed.items())
        ]
        lines += ["", row.format(f"NumPy {numpy.__version__}", *titles)]
        for file in sorted({test.partition("::")[0] for test in self.kernel_calls}):
            counts = (sum(test.startswith(file) for test in column) for column in columns)
            lines.append(row.format(Path(file).stem, *counts))
        lines.append(row.format("total", *map(len, columns)))
        lines.append(f"{self.rate:.2%} pass.")
        lines.append(f"Our kernels ran {sum(self.kernel_calls.values()):,} calls.")
        return "\n".join(lines)


def run(mode, root, files):
    """Return a record of each test, from a process of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text(SETTINGS)
        command = [sys.executable, "-m", "pytest", "-c", "pytest.ini", "-q", "--tb=line"]
        command += ["-p", "no:cacheprovider", "-p", "tests.drop_in.numpy_plugin"]
        command += [f"--rootdir={root}", f"--confcutdir={root}", "-m", "not slow"]
        command += [f"--mode={mode}", "--report=report.json", *(root / file for file in files)]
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
    records = {test: {"failure": "not collected", "kernels": 0} for test in expected} | swapped
    failed = {test: records[test]["failure"] for test in broken}
    calls = {test: records[test]["kernels"] for test in expected}
    return Outcome(expected - broken, failed, calls)


if __name__ == "__main__":
    print(outcome := compare())
    sys.exit(bool(outcome.unexpected))
