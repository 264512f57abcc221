"""The report ranks the user's lines, and says why one is not on our kernels."""

import io
import re
import threading

import numpy as np
import pytest

from trueno_cy._compiler import sampling
from trueno_cy._compiler.bytecode import compile_with_sites
from trueno_cy._compiler.report import reporting

PROGRAM = """import numpy as np
rng = np.random.default_rng(0)
a = rng.random((300, 300))
x, z, masked, order = a.ravel(), a + 1j, np.ma.array(a), rng.permutation(a.size)
def work():
    while not is_sampled():
        {}
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Repeats a statement for a number of samples, however long those take."""
    ticks, tick = [], sampling.Sampler._tick

    def counting(self, seconds):
        ticks.append(seconds)
        tick(self, 0.002)

    monkeypatch.setattr(sampling.Sampler, "_tick", counting)
    monkeypatch.setattr("trueno_cy._compiler.report._LEAST_SHARE", 0)

    def run(statement, stream=None):
        path, stream = tmp_path / "job.py", stream or io.StringIO()
        path.write_text(PROGRAM.format(statement), "utf-8")
        code = compile_with_sites(path.read_bytes(), str(path))
        exec(code, names := {"is_sampled": lambda: len(ticks) > 40})
        with reporting(stream):
            names["work"]()
        stream.seek(0)
        return stream.read()

    return run


@pytest.mark.parametrize(
    ("statement", "verdict", "reason"),
    [
        ("y = np.exp(a) * np.sin(a) + 1", "yes", ""),
        ("y = a @ a", "yes", ""),
        ("y = np.tan(z)", "no", "no kernel for complex numbers"),
        ("y = masked / masked", "no", "subclass of ndarray"),
        ("y = np.unwrap(x)", "no", "unwrap has no kernel"),
        ("y = np.linalg.eigvals(a[:60, :60])", "no", "LAPACK does eigvals"),
        ("y = rng.normal(size=90_000)", "no", "random generator"),
        ("y = x[order]", "yes", None),
        ("y = np.fft.fft(z)", "yes", None),
        ("y = np.unwrap(x * 2)", "partly", "unwrap has no kernel"),
        ("for i in range(1, 50_000): x[i] = x[i - 1] * 0.5 + 1", "no", "Numba"),
        ("for i in range(50_000): y = str(i)", "no", "Python"),
    ],
)
def test_the_longest_line_comes_first_with_its_reason(report, statement, verdict, reason):
    lines = report(statement).splitlines()
    assert "of wall time" in lines[0]
    assert re.search(rf"% .*s  {verdict} +\S*job.py:7  {re.escape(statement)}$", lines[2]), lines
    assert (reason or "%") in lines[3], lines


def test_the_users_text_stays_text(report):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    text = report("y = np.unwrap(x)  # \x1b[2J \xe9", stream)
    assert r"# \x1b[2J \xe9" in text and "\x1b" not in text


def test_the_program_cannot_tell():
    text = "x = np.linspace(0, 1, 9)\nfor _ in range(3000):\n    x = np.sin(x) * 1.1 + x.sum() / 99"
    exec(compile_with_sites(text, "job.py"), plain := {"np": np})
    threads = threading.enumerate()
    with pytest.raises(KeyError), reporting(stream := io.StringIO()):
        exec(compile_with_sites(text, "job.py"), watched := {"np": np})
        assert threading.enumerate() == threads
        raise KeyError
    assert watched["x"].tobytes() == plain["x"].tobytes() and "wall time" in stream.getvalue()
