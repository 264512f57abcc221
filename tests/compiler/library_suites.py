"""Runs the test suites of NumPy, SciPy and scikit-learn with those packages accelerated.

``python -m tests.compiler.library_suites [SUITE...]`` fails if a test fails that passes under plain
Python, unless it is named here. Plain asserts let the tests themselves be accelerated too.
"""

import re
import subprocess
import sys
import tempfile

SUITES = (
    "numpy.lib",
    "numpy.linalg",
    "numpy.polynomial",
    "scipy.cluster",
    "scipy.constants",
    "scipy.differentiate",
    "scipy.integrate._ivp",
    "sklearn.mixture",
    "sklearn.covariance",
    "sklearn.cross_decomposition",
)
# These demand the very bits of NumPy's own sums, products or elementary functions.
LAST_BITS = {
    "test_rk.py::test_coefficient_properties",
    "test_rk.py::test_coefficient_properties_dop853",
}


def run_pytest(launcher, arguments, folder):
    """Return the tests that failed, and pytest's last line."""
    options = [
        "-q",
        "-rfE",
        "--tb=no",
        "--assert=plain",
        "-p",
        "no:cacheprovider",
        "-m",
        "not slow",
    ]
    command = [sys.executable, *launcher, "-m", "pytest", *options, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"{command} gave {done.returncode}:\n{done.stdout[-500:]}{done.stderr[:3000]}")
    failed = re.findall(r"^(?:FAILED|ERROR) (\S+?\.py::.+?)(?: - .*)?$", done.stdout, re.MULTILINE)
    return set(failed), done.stdout.splitlines()[-1]


def name_of(test):
    return test.rpartition("tests/")[2].partition("[")[0]


def unexpected_failures(suite, folder):
    launcher = ["-m", "trueno_cy", "run", "--include", suite.partition(".")[0]]
    failed, summary = run_pytest(launcher, ["--pyargs", suite], folder)
    print(f"{suite}: {summary}", flush=True)
    failed = {test for test in failed if name_of(test) not in LAST_BITS}
    if not failed:
        return failed
    words = " or ".join({name_of(test).rpartition("::")[2] for test in failed})
    return failed - run_pytest([], ["--pyargs", suite, "-k", words], folder)[0]


def main(suites):
    with tempfile.TemporaryDirectory() as folder:
        failed = sorted(test for suite in suites for test in unexpected_failures(suite, folder))
    print(*failed, f"{len(failed)} unexpected failures", sep="\n")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or SUITES))
