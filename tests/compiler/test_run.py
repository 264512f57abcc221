"""``run`` is ``python``, only faster."""

import py_compile
import zipapp

import pytest

from tests.compiler.launching import FUSED, RUN, WORK, Folder
from tests.support.programs import INTERRUPTED, LARGE_STATUS

INTROSPECTION = """\
import sys
print([(name, type(value).__name__) for name, value in sorted(globals().items())])
print(sys.argv, sys.path, __name__, __file__, __cached__, __package__, __doc__)
print(__spec__ and (__spec__.name, __spec__.origin), sys._getframe().f_code.co_filename)
raise KeyError(len(sys.argv) + 1)
"""


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize("program", ["job.py", "-m job", "-m app", "app"])
def test_the_program_is_accelerated(folder, program):
    for name in ("job.py", "app/__main__.py"):
        folder.write(name, f"{WORK}from watch import passes\nprint(passes(work))")
    assert folder.output(f"{RUN} {program}", PYTHONPATH=str(folder.path)) == FUSED


def test_a_program_that_never_names_us_is_accelerated(folder):
    script = f"""{WORK}import sys, numpy
work(numpy.ones(100_000))
print("trueno_cy._compiler.interpreter" in sys.modules)"""
    folder.write("job.py", script)
    assert folder.output(f"{RUN} job.py") == "True"


@pytest.mark.parametrize(
    ("flags", "program"),
    [
        ("", "./app/__main__.py --check -- -h --include -m y"),
        ("", "app.pyc"),
        ("", "app.pyz a"),
        ("", "app"),
        ("", "-m app --report"),
        ("-P", "app/__main__.py"),
        ("", "absent.py"),
        ("", "-m absent"),
        ("", "."),
    ],
)
def test_the_program_sees_and_fails_as_under_python(folder, flags, program):
    folder.write("app/__init__.py", "import sys; print(sys.argv)")
    py_compile.compile(folder.write("app/__main__.py", INTROSPECTION), folder.path / "app.pyc")
    zipapp.create_archive(folder.path / "app")
    assert folder.both_ways(program, flags)[0] == (2 if program == "absent.py" else 1)


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("import numpy as np\na = np.ones(9)\nb = a * 2\nc = b + a[1:] * 2", 1),
        ("import numpy as np\na = np.zeros(9999)\nprint((1 / a + a).sum())", 0),
        ("x = (", 1),
        ("def f(a):\n    b = a + 1\n    nonlocal c", 1),
        ("a = 1\nb = a + 1 is 2\nassert (a + 1, 'x')\nprint('\\d', 1if a else 2)", 0),
        ("raise SystemExit('why')", 1),
        ("raise SystemExit(259)", LARGE_STATUS),
        ("raise KeyboardInterrupt", INTERRUPTED),
        ("\ufeffa = 'é' * 2\r\nprint(ascii(a + a))\r\na + 1\r\n".encode(), 1),
        ("# coding: latin-1\na = 'é' * 2\nprint(ascii(a + a))\n".encode("latin-1"), 0),
        ("# coding: shift_jis\ra = '表' * 2\rprint(ascii(a + a))".encode("shift_jis"), 0),
        (b"", 0),
    ],
)
@pytest.mark.parametrize("imported", [False, True], ids=["script", "imported"])
def test_output_errors_and_status_are_pythons(folder, source, status, imported):
    folder.write("job.py", "import other")
    folder.write("other.py" if imported else "job.py", source)
    assert folder.both_ways("job.py", "-Wdefault")[0] == status


@pytest.mark.parametrize("source", [b"a = '\xe9'", b"a = 1\0", b"# coding: no"])
def test_a_script_that_python_cannot_read_is_refused(folder, source):
    folder.write("job.py", b"%s\nprint('ran')" % source)
    status, output, errors = folder.python(f"{RUN} job.py")
    assert (status, output, "SyntaxError" in errors, "trueno_cy" in errors) == (1, "", True, False)


def test_an_import_does_not_repeat_the_programs_warnings(folder):
    folder.write("other.py", WORK)
    folder.write("job.py", "import warnings\nfor _ in 1, 2:\n warnings.warn('once')\n import other")
    assert folder.both_ways("job.py")[2].count("UserWarning") == 1


@pytest.mark.parametrize("name", ["ast", "sysconfig"])
def test_the_programs_modules_may_have_the_names_of_those_that_we_use(folder, name):
    folder.write(f"app/{name}.py", "print('the neighbour')")
    folder.write("app/job.py", f"import {name}")
    assert folder.both_ways("app/job.py")[1] == "the neighbour\n"


@pytest.mark.parametrize("option", ["", "--check"])
def test_variables_that_the_script_sets_first_apply(folder, option):
    script = """\
        import os
        os.environ.update(OPENBLAS_NUM_THREADS="1", TRUENO_BACKEND="scalar", OMP_NUM_THREADS="5")
        import numpy, threadpoolctl, trueno_cy as tc
        pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        print(pools[0]["num_threads"], tc.get_backend(), tc.get_num_threads(), tc.errors.__name__)
    """
    folder.write("job.py", script)
    assert folder.python(f"{RUN} {option} job.py")[:2] == (0, "1 scalar 5 trueno_cy.errors\n")


def test_another_module_run_by_python_gets_the_whole_package(folder):
    folder.write("app/__init__.py", "from trueno_cy import sqrt; print(sqrt(4.0))")
    folder.write("app/__main__.py", "")
    assert folder.both_ways("-m app trueno_cy") == (0, "2.0\n", "")


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no module named"), ("a/b.py", "a module's name")]
)
def test_a_bad_package_is_refused_before_anything_runs(folder, name, cause):
    folder.write("job.py", "print('ran')")
    status, output, errors = folder.python(f"{RUN} --include {name} job.py")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "--include" in errors and cause in errors


def test_a_report_names_the_line_and_keeps_the_status(folder):
    script = (
        "import numpy as np\na = np.ones(10**6)\nfor _ in range(200):\n    b = a * a + a\nexit(3)"
    )
    folder.write("job.py", script)
    status, output, errors = folder.python(f"{RUN} --report job.py")
    assert (status, output, "b = a * a + a" in errors) == (3, "", True)


@pytest.mark.parametrize(("found", "ending", "status"), [(0, 0, 0), (1, 0, 1), (1, 3, 3)])
def test_a_difference_turns_success_into_failure(folder, found, ending, status):
    script = f"""\
        import gc, trueno_cy
        from trueno_cy._compiler.check import Check
        (check,) = (x for x in gc.get_objects() if type(x) is Check)
        check.found = {found}
        exit({ending})
    """
    folder.write("job.py", script)
    got, _, errors = folder.python(f"{RUN} --check job.py")
    assert (got, "Traceback" in errors) == (status, False)


def test_neither_numpy_nor_openmp_loads_before_the_script(folder):
    """Each reads its variables as it loads, and the script may be about to set them."""
    folder.write("job.py", "import sys; print({'numpy', 'trueno_cy._runtime'} & set(sys.modules))")
    assert folder.python(f"{RUN} job.py")[:2] == (0, "set()\n")


@pytest.mark.parametrize("option", ["--check", "--report"])
def test_the_options_work_on_a_script_that_never_imports_us(folder, option):
    folder.write("job.py", "import numpy as np; print((np.ones(9999) * 2 + 1).sum())")
    assert folder.python(f"{RUN} {option} job.py")[:2] == (0, "29997.0\n")
