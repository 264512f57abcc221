"""The command line and the demo, run the way a user runs them."""

import json
import py_compile
import re
import sys
import zipapp

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.programs import attempt, posix
from trueno_cy.__main__ import main
from trueno_cy._cli import quick_bench


def run_command(*arguments):
    return attempt(sys.executable, "-m", "trueno_cy", *arguments, timeout=120)


def test_no_command_prints_the_configuration(capsys):
    tc.show_config()
    done = run_command()
    assert done.returncode == 0, done.stderr
    assert done.stdout == capsys.readouterr().out
    assert tc.get_backend() in done.stdout


def test_bench_prints_a_ratio_for_every_case():
    done = run_command("bench", "--seconds", "0.1")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = re.findall(r"^(\w+)(?: +\d+\.\d\dx){4}$", done.stdout, re.MULTILINE)
    assert rows == list(quick_bench.CASES)
    assert "Geometric mean" in done.stdout


def test_bench_fails_on_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(quick_bench, "CASES", {"exp": (tc.expm1, np.exp, 1)})
    assert main(["bench", "--seconds", "0.1"]) == 1
    assert "DIFFERENT" in capsys.readouterr().out


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "soon"])
def test_bench_refuses_a_bad_duration(seconds, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["bench", "--seconds", seconds])
    assert f"expected a positive number, got '{seconds}'" in capsys.readouterr().err


def test_an_unknown_command_lists_the_known_ones():
    done = run_command("race")
    assert done.returncode == 2
    assert "bench" in done.stderr


SCRIPT = """\
import os, sys, threading
import numpy as np
import trueno_cy as tc
from neighbour import SIZE

os.chdir(os.path.dirname(os.getcwd()))
thread = threading.Thread(target=lambda: print(__name__, tc.get_backend(), sys.argv[1:]))
thread.start(), thread.join()
x = tc.sqrt(np.arange(SIZE, dtype=np.float32))
tc.add(x, 1e-3 * ("nudge" in sys.argv))
if "exit" in sys.argv:
    sys.exit(3)
if "fail" in sys.argv:
    raise KeyError("planted")
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command beside `script.py`, and return its status, output and errors."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("SIZE = 100")

    def run(line):
        monkeypatch.chdir(tmp_path)
        with monkeypatch.context() as process:  # a command leaves the process to its script
            process.setattr(sys, "argv", sys.argv)
            process.setattr(sys, "path", list(sys.path))
            process.setitem(sys.modules, "__main__", sys.modules["__main__"])
            status = main(line.split())
        tc.backends.read_variables()
        monkeypatch.chdir(tmp_path)
        sys.modules.pop("neighbour", None)
        return status, *capsys.readouterr()

    return run


def test_profile_runs_a_script_with_its_arguments_and_saves_reports(command, tmp_path):
    options = "--backend scalar --tiles --json j --html h --chrome-trace c --roofline r.svg"
    status, output, _ = command(f"profile {options} script.py --json -h")
    assert status == 0
    assert output.startswith("__main__ scalar ['--json', '-h']\nFunctions: ")
    assert re.search(r"^  sqrt .*^  micro ", output, re.MULTILINE | re.DOTALL)
    assert json.loads((tmp_path / "j").read_text())["total_tokens"] == 200
    assert all("sqrt" in (tmp_path / name).read_text() for name in ("h", "c", "r.svg"))


@pytest.mark.parametrize(("ending", "expected"), [("exit", 3), ("fail", 1)])
def test_a_script_that_ends_badly_keeps_its_status_and_its_results(command, ending, expected):
    status, output, errors = command(f"profile script.py {ending}")
    assert (status, "in 2 calls" in output) == (expected, True)
    assert ("KeyError: 'planted'" in errors, "runpy" in errors) == (ending == "fail", False)
    assert command(f"trace -o a script.py {ending}")[0] == expected
    assert len(tc.profiling.Trace.load("a")) == 2


LINGERING = """\
import os, pickle, sys, threading
from concurrent.futures import ThreadPoolExecutor
import trueno_cy as tc

class Own: ...

def late():
    threading.main_thread().join()
    tc.log(len(pickle.dumps(Own())))

if os.fork() == 0:
    sys.exit()
os.wait()
idle = ThreadPoolExecutor(1)
idle.submit(tc.exp, 1.0).result()
threading.Thread(target=late).start()
"""


@posix
def test_a_scripts_threads_are_waited_for_and_its_forks_do_not_report(tmp_path):
    (tmp_path / "script.py").write_text(LINGERING)
    done = run_command("trace", "-o", tmp_path / "a", tmp_path / "script.py")
    assert (done.returncode, done.stderr) == (0, f"saved 2 calls in {tmp_path / 'a'}\n")


def test_compiled_and_zipped_scripts(command, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text("import trueno_cy as tc; tc.exp(1.0)")
    py_compile.compile(tmp_path / "app/__main__.py", tmp_path / "app.pyc")
    zipapp.create_archive(tmp_path / "app")
    for script in ("app.pyc", "app.pyz"):
        assert command(f"trace -o a {script}") == (0, "", "saved 1 call in a\n")


def test_trace_and_diff(command, tmp_path):
    assert command("trace -o a --keep script.py")[0] == 0
    _, output, errors = command("trace -o b --backend scalar script.py --k -o")
    assert (output, errors) == ("__main__ scalar ['--k', '-o']\n", "saved 2 calls in b\n")
    command("trace --keep -o c script.py nudge")

    status, output, _ = command("diff a b")
    assert (status, output.splitlines()[-1]) == (0, "No divergence.")
    assert "b (2 calls, backend scalar" in output
    assert command("diff a c --atol 2e-3")[0] == 0
    done = run_command("diff", tmp_path / "a", tmp_path / "c")
    assert done.returncode == 1
    assert "\nDIVERGENCE at 'add' (layer 0, pos 1): expected 0x" in done.stdout
    assert f"{tmp_path / 'script.py'}:10\n    tc.add(x, " in done.stdout
    assert "the first is [0]: expected 0.0, got 0.001" in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("profile absent.py", "there is no script 'absent.py'"),
        ("profile --roofline r.txt script.py", "must end in one of"),
        ("trace -o absent/a script.py", "there is no directory"),
        ("trace -o . script.py", "it is a directory"),
        ("trace -o script.py script.py", "it is the script"),
        ("trace -o script.py neighbour.py", "it names a Python source file"),
        ("profile --json a --html ./a script.py", "two reports would share it"),
        ("profile -m absent", "No module named absent"),
        ("profile .", "can't find '__main__' module"),
        ("trace -o a --backend abacus script.py", "got 'abacus'"),
        ("diff absent script.py", "No such file or directory: 'absent'"),
        ("diff script.py script.py", "'script.py' is not a trueno_cy trace"),
    ],
)
def test_mistakes_end_with_one_line_before_anything_runs(command, line, message):
    status, output, errors = command(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
