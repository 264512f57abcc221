"""Which modules the import hook takes, and its cache."""

import os
import sys

import pytest

import trueno_cy as tc
from tests.compiler.launching import FUSED, RUN, WORK, Folder

HAS_SITES = """\
import sys
{first}
import colorsys, own, package.inner, packaged
from trueno_cy._compiler.site import body_of
functions = colorsys.rgb_to_yiq, own.work, package.inner.work, packaged.work
print([function.__module__ for function in functions if body_of(function.__code__)])
"""
VALUE = "def value(a):\n    return a * {} + a\n"


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    for name in ("own", "package/__init__", "package/inner", "packaged"):
        folder.write(f"{name}.py", WORK)
    return folder


@pytest.mark.parametrize(
    ("command", "first", "expected"),
    [
        (RUN, "", ["own", "package.inner", "packaged"]),
        (f"{RUN} --include colorsys", "", ["colorsys", "own", "package.inner", "packaged"]),
        ("", "import trueno_cy", []),
        ("", "import trueno_cy as tc; tc.accelerate('package')", ["package.inner"]),
        (
            "",
            "import trueno_cy as tc; tc.accelerate('colorsys', 'package.inner')\n"
            "import colorsys; tc.accelerate('colorsys')",
            ["colorsys", "package.inner"],
        ),
    ],
)
def test_the_chosen_modules_get_sites(folder, command, first, expected):
    folder.write("job.py", HAS_SITES.format(first=first))
    assert folder.output(f"{command} job.py") == str(expected)


def test_an_accelerated_package_runs_fused(folder):
    script = "import trueno_cy, watch\ntrueno_cy.accelerate('own')\nimport own\n"
    folder.write("job.py", script + "print(watch.passes(own.work))")
    assert folder.output("job.py") == FUSED


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        ((), TypeError, "at least one"),
        ((os,), TypeError, "as a str, got module"),
        ((["a"],), TypeError, "as a str, got list"),
        (("",), tc.InvalidInputError, "a module's name"),
        (("scikit-learn",), tc.InvalidInputError, "a module's name"),
        (("this", "absent.inner"), tc.InvalidInputError, "no module named 'absent'"),
        (("this", "numpy"), tc.InvalidInputError, "'numpy' has been imported already"),
        (("trueno_cy.nn",), tc.InvalidInputError, "running already"),
    ],
)
def test_bad_names_are_refused_and_change_nothing(names, error, message):
    finders = list(sys.meta_path)
    with pytest.raises(error, match=message):
        tc.accelerate(*names)
    assert sys.meta_path == finders


@pytest.fixture
def cached(folder):
    """The cache of `own`, after a first run of a script that prints ``own.value(1)``."""
    folder.write("own.py", VALUE.format(1))
    sites = "sum(hasattr(x, 'is_on') for x in own.value.__code__.co_consts)"
    folder.write("job.py", f"import own; print(own.value(1), {sites})")
    assert folder.output(f"{RUN} job.py") == "2 1"
    (cache,) = folder.path.glob("__pycache__/own.*.trueno")
    return cache


def test_the_cache_is_used_and_python_never_loads_it(folder, cached):
    before = cached.stat()
    assert folder.output(f"{RUN} job.py") == "2 1"
    assert (cached.stat().st_ino, cached.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert folder.output("job.py") == "2 0"


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(folder, cached):
    before = (folder.path / "own.py").stat()
    os.utime(folder.write("own.py", VALUE.format(7)), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert folder.output(f"{RUN} job.py") == "8 1"


@pytest.mark.parametrize("length", [0, 8, 100])
def test_a_damaged_cache_is_written_again(folder, cached, length):
    cached.write_bytes(cached.read_bytes()[:length])
    assert folder.output(f"{RUN} job.py") == "2 1"
    assert cached.stat().st_size > 100


def test_another_version_does_not_use_the_cache(folder, cached):
    before = cached.read_bytes()[:8]
    folder.write(
        "job.py", "from trueno_cy._compiler import cache as c; c.__version__ = 9; import own"
    )
    folder.output(f"{RUN} job.py")
    assert cached.read_bytes()[:8] != before


def test_nothing_is_written_under_b_or_where_it_cannot_be(folder):
    folder.write("job.py", "import own, watch; print(watch.passes(own.work))")
    assert folder.output(f"-B {RUN} job.py") == FUSED
    assert not (folder.path / "__pycache__").exists()
    folder.write("__pycache__", "a file, which stops even root")
    assert folder.output(f"{RUN} job.py") == FUSED


def test_loaders_serve_the_standard_tools(folder):
    folder.write("package/data.txt", "figures")
    folder.write("space/inner.py", WORK)
    script = """\
        import importlib, importlib.resources, inspect, pkgutil, runpy, package.inner, space.inner
        print(inspect.getsource(package.inner), inspect.getsource(space.inner.work))
        print(pkgutil.get_data("package", "data.txt"), package.__cached__)
        print(importlib.resources.files("package").joinpath("data.txt").read_text())
        print([module.name for module in pkgutil.walk_packages(package.__path__)])
        print(runpy.run_module("own")["work"](3), package.__loader__.is_package("package"))
        file = importlib.resources.files("package") / "inner.py"
        file.write_text((text := file.read_text()) + "added = work(2) + 1")
        print(importlib.reload(package.inner).added)
        file.write_text(text)
    """
    folder.write("job.py", script)
    status, output, _ = folder.both_ways("job.py")
    assert (status, output.split()[-1]) == (0, "7")
