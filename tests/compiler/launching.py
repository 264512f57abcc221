"""Programs in a folder, run by ``python`` and by ``run``."""

import sys
import textwrap

from tests.support.programs import attempt

RUN = "-m trueno_cy run"

# `passes(f)` calls `f` on an array, and returns the names of the fused passes that ran.
WATCH = """\
def passes(function):
    import numpy, trueno_cy
    x = numpy.arange(100_000.0)
    with trueno_cy.profile() as profiler:
        result = function(x)
    assert (result == x * x + x).all()
    return [word for word in profiler.summary().split() if word.startswith("fuse:")][:1]
"""
WORK = "def work(x):\n    return x * x + x\n"
FUSED = "['fuse:work']"


class Folder:
    def __init__(self, path):
        self.path = path
        self.write("watch.py", WATCH)

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return file

    def python(self, line, **variables):
        """Return the status, the output and the errors."""
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""} | variables
        done = attempt(sys.executable, *line.split(), cwd=self.path, timeout=120, **variables)
        return done.returncode, done.stdout, done.stderr

    def output(self, line, **variables):
        status, output, errors = self.python(line, **variables)
        assert (status, errors) == (0, ""), output + errors
        return output.strip()

    def both_ways(self, line, flags=""):
        """Check that ``run`` gives what ``python`` gives, and return that."""
        expected = self.python(f"-B {flags} {line}")
        assert self.python(f"-B {flags} {RUN} {line}") == expected
        return expected
