"""A random program cannot tell whether it runs on the accelerator."""

import subprocess
import sys

import pytest

from tests.compiler import fuzzer
from tests.compiler.random_programs import PRELUDE, Program, indent, random_program
from trueno_cy._compiler import functions, interpreter, observing  # noqa: F401  (starts the machine)

QUICK = 300


def check(seeds):
    failure = next(fuzzer.hunt(seeds), None)
    assert failure is None, failure


@pytest.mark.parametrize("first", range(0, QUICK, 100))
def test_random_programs(first):
    check(range(first, first + 100))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(QUICK, 900, 300))
def test_many_random_programs(first):
    check(range(first, first + 300))


def test_most_programs_run_passes_and_agree_while_they_are_watched(monkeypatch):
    seeds, ran, run_pass = range(10_000, 10_060), set(), observing.run_pass

    def counted(*arguments):
        ran.add(seed)
        return run_pass(*arguments)

    monkeypatch.setattr(observing, "run_pass", counted)
    interpreter.set_listening(True)
    try:
        for seed in seeds:
            check([seed])
    finally:
        interpreter.set_listening(False)
    assert len(ran) > 0.6 * len(seeds)


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        ("t = a * 0.1", "t = a / 10", "value"),
        ("t = abs(a) * 0.0", "t = abs(a) * -0.0", "value"),
        ("t = a + 1", "t = (a + 1).astype('f4')", "form"),
        ("t = a.T + 1", "t = a.T.copy() + 1", "layout"),
        ("t = a[:]", "t = a.copy()", "alias"),
        ("t = a[0, 0]", "t = a[0, 0, ...]", "type"),
        ("a / 0", "pass\na / 0", "warnings"),
        ("a[99]", "(a[99])", "exception"),
        ("t = a + 1", "t = np.testing.kept = a + 1", "leak"),
    ],
)
def test_the_fuzzer_notices_a_difference(monkeypatch, right, wrong, kind):
    def miscompile(source, *arguments):
        return compile(source.replace(right, wrong), *arguments)

    monkeypatch.setattr(fuzzer, "compile_with_sites", miscompile)
    monkeypatch.setattr("numpy.testing.kept", None, raising=False)
    program = Program(("a = data(1, (9, 9), 'f8', 'plain')",), right)
    assert fuzzer.difference(program)[0] == kind


SCRIPT_ENDING = """
except Exception as error:
    print(repr(error))
for value in (a, b, c, d, o.u):
    print(hashlib.sha1(np.nan_to_num(np.array(value) + 0).tobytes()).hexdigest())
"""


def test_random_programs_print_the_same_under_run(tmp_path):
    parts = [PRELUDE, "import hashlib\nnp.seterr(all='ignore')\ndecorate = lambda f: f"]
    for program in map(random_program, range(20_000, 20_030)):
        if not program.is_whole:
            parts += [program.setups[0], f"try:\n{indent(program.source)}{SCRIPT_ENDING}"]
    script = tmp_path / "script.py"
    script.write_text("\n".join(parts))
    theirs, ours = (
        subprocess.run([sys.executable, *runner, script], capture_output=True, check=True).stdout
        for runner in ([], ["-m", "trueno_cy", "run"])
    )
    assert ours == theirs != b""
