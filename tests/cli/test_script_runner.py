"""``profile`` and ``trace`` run a program as Python itself does, and lose no file."""

import json
import py_compile
import sys
import zipapp

import pytest

from tests.support.programs import INTERRUPTED, LARGE_STATUS, attempt
from trueno_cy.profiling import Trace

INTROSPECTION = """\
import atexit, sys
print([(name, type(value).__name__) for name, value in sorted(globals().items())])
print(sys.argv, sys.path, __name__, __file__, __cached__, __package__, __doc__)
print(__spec__ and (__spec__.name, __spec__.origin), sys._getframe().f_code.co_filename)
atexit.register(lambda: print(sys.argv, vars(sys.modules["__main__"]) is globals()))
"""
CALL = "import trueno_cy as tc\ntc.exp(1.0)\n"


@pytest.fixture
def python(tmp_path):
    def run(line, script=None, **variables):
        if script is not None:
            (tmp_path / "job.py").write_text(script, encoding="utf-8")
        return attempt(sys.executable, *line.split(), cwd=tmp_path, timeout=120, **variables)

    return run


@pytest.mark.parametrize(
    ("flags", "program"),
    [
        ("", "./app/__main__.py -o x -- -h --keep -m y"),
        ("", "link.py --"),
        ("", "app.pyc"),
        ("", "app.pyz a"),
        ("", "app"),
        ("", "-m app -o x"),
        ("", "-mapp.__main__ --backend"),
        ("-P", "link.py"),
    ],
)
def test_the_program_sees_what_python_would_show_it(python, tmp_path, flags, program):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__init__.py").write_text("import sys; print(sys.argv)")
    (tmp_path / "app/__main__.py").write_text(INTROSPECTION)
    (tmp_path / "link.py").symlink_to("app/__main__.py")
    py_compile.compile(tmp_path / "app/__main__.py", tmp_path / "app.pyc")
    zipapp.create_archive(tmp_path / "app")
    expected, got = (
        python(f"{flags} {program}"),
        python(f"{flags} -m trueno_cy trace -o t {program}"),
    )
    assert (expected.returncode, got.returncode) == (0, 0), got.stderr
    assert got.stdout == expected.stdout


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("def f():\n    1 / 0\ntry: f()\nfinally: {}[1]", 1),
        ("x = (", 1),
        ("raise GeneratorExit", 1),
        ("raise SystemExit('why')", 1),
        ("raise SystemExit(259)", LARGE_STATUS),
        ("raise KeyboardInterrupt", INTERRUPTED),
        ("import sys; sys.excepthook = lambda *error: print(error[1], file=sys.stderr); [][0]", 1),
        ("import sys; sys.excepthook = lambda *error: sys.exit(7); [][0]", 7),
    ],
)
def test_the_program_ends_as_under_python(python, script, status):
    expected, got = python("job.py", script), python("-m trueno_cy trace -o t job.py")
    assert expected.returncode == got.returncode == status
    assert got.stderr == expected.stderr + "saved 0 calls in t\n"


@pytest.mark.parametrize(("command", "option"), [("trace", "-o"), ("profile", "--json")])
@pytest.mark.parametrize("program", ["job.py", "-m job"])
def test_the_scripts_own_output_is_left_alone(python, tmp_path, command, option, program):
    script = CALL + "import sys; open(sys.argv[2], 'w').write('results')"
    done = python(f"-m trueno_cy {command} {option} ours {program} {option} result.csv", script)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "result.csv").read_text() == "results"
    assert b"trueno_cy " + command.encode() in (tmp_path / "ours").read_bytes()


def test_an_output_after_the_script_is_refused_with_the_right_spelling(python, tmp_path):
    done = python("-m trueno_cy trace job.py -o result.csv", "print('ran')")
    assert (done.returncode, done.stdout) == (2, "")
    assert "python -m trueno_cy trace -o FILE job.py [arguments]" in done.stderr
    assert not (tmp_path / "result.csv").exists()


@pytest.mark.parametrize(
    "ending",
    [
        "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')",
        "os.rmdir('out')",
        "sys.stdout.close(); sys.stderr.close()",
        "sys.stdout = sys.stderr = None",
        "pass",
    ],
)
def test_reports_are_saved_whatever_the_script_leaves_behind(python, tmp_path, ending):
    script = f"{CALL}import os, sys\ntc.add([1j], 1.0)  # \N{GREEK SMALL LETTER PI}\n{ending}"
    for options in ("profile --json out/a --html out/b --chrome-trace out/c", "trace -o out/t"):
        (tmp_path / "out").mkdir()
        done = python(f"-m trueno_cy {options} job.py", script, PYTHONIOENCODING="ascii")
        assert done.returncode == 0, done.stderr
        saved = (tmp_path / "out").rename(tmp_path / options.split()[0])
        if "profile" in options:
            assert all("exp" in (saved / name).read_text("utf-8") for name in "abc")
            assert ("# \\u03c0" in done.stdout) == ("close" not in ending)
    assert len(Trace.load(saved / "t")) == 2


SETTING = """\
import importlib, os
os.environ.update(TRUENO_BACKEND="scalar", TRUENO_NUM_THREADS="5")
{first_import}
os.environ.update(TRUENO_BACKEND="too late")
import trueno_cy as tc
print(tc.get_backend(), tc.get_num_threads(), tc.sqrt(4.0))
"""


@pytest.mark.parametrize(
    "first_import",
    [
        "import trueno_cy.numpy as np",
        "from trueno_cy.backends import get_backend",
        "importlib.import_module('trueno_cy')",
    ],
)
def test_variables_that_the_script_sets_before_importing_us_apply(python, tmp_path, first_import):
    done = python("-m trueno_cy trace -o t job.py", SETTING.format(first_import=first_import))
    assert done.stdout == "scalar 5 2.0\n", done.stderr
    trace = Trace.load(tmp_path / "t")
    assert (len(trace), trace.machine["backend"], trace.machine["threads"]) == (1, "scalar", 5)


def test_a_profile_names_the_scripts_backend_unless_the_option_overrides_it(python, tmp_path):
    script = SETTING.format(first_import="import trueno_cy")
    python("-m trueno_cy profile --json j job.py", script)
    assert json.loads((tmp_path / "j").read_text())["machine"]["backend"] == "scalar"
    script = script.replace("scalar", "abacus")
    assert (
        "TRUENO_BACKEND must be one of" in python("-m trueno_cy trace -o t job.py", script).stderr
    )
    assert python("-m trueno_cy trace -o t --backend scalar job.py").stdout == "scalar 5 2.0\n"


def test_diff_of_traces_without_calls_is_an_error(python, tmp_path):
    Trace().save(tmp_path / "empty")
    done = python("-m trueno_cy diff empty empty")
    assert (done.returncode, done.stdout) == (2, "")
    assert "nothing was compared" in done.stderr
    python("-m trueno_cy trace -o t job.py", CALL)
    assert python("-m trueno_cy diff empty t").returncode == 1


@pytest.mark.parametrize("command", ["run", "trace -o t", "profile --backend scalar"])
def test_numpy_is_left_for_the_script_to_load(python, command):
    script = "import sys; print({'numpy', 'trueno_cy', 'trueno_cy._runtime'} & set(sys.modules))"
    done = python(f"-m trueno_cy {command} job.py", script)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "set()"), done.stderr
