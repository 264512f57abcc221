"""The rules for other systems that can be checked on this one."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.kernels import BUILD
from tests.support.programs import ROOT, require, run
from trueno_cy._runtime import machine

TOOLCHAIN = runpy.run_path(str(BUILD["CSRC"] / "tools" / "toolchain_build.py"))
PACKAGE = ROOT / "trueno_cy"


def files_with(pattern, *suffixes):
    paths = (path for suffix in suffixes for path in PACKAGE.rglob(f"*.{suffix}"))
    return {path.name for path in paths if re.search(pattern, path.read_text("utf-8"))}


def test_nothing_needs_a_long_of_64_bits_or_a_plain_reference_count():
    pattern = r"\blabs\(|__builtin_(ctz|clz|popcount)l\b|\.ob_refcnt"
    assert files_with(pattern, "pyx", "pxd", "c", "h") == set()


def test_one_module_and_one_header_know_the_system():
    python = r"sys\.platform|os\.(name|uname|register_at_fork|sched_)|/proc/"
    assert files_with(python, "py", "pyx") == {"machine.py"}
    c = r"_WIN32|__APPLE__|<(sys/mman|pthread|unistd)\.h>|from posix"
    assert files_with(c, "pyx", "pxd", "c", "h") == {"platform.h"}


@pytest.mark.parametrize(
    ("given", "python", "cpu", "tag"),
    [
        ({}, "macosx-10.9-universal2", "arm64", "macosx-11.0-arm64"),
        ({}, "macosx-10.13-universal2", "x86_64", "macosx-10.13-x86_64"),
        ({"ARCHFLAGS": "-arch x86_64"}, "macosx-10.15-universal2", "arm64", "macosx-10.15-x86_64"),
        ({"MACOSX_DEPLOYMENT_TARGET": "14.0"}, "macosx-11.0-arm64", "arm64", "macosx-14.0-arm64"),
    ],
)
def test_a_mac_builds_for_one_architecture(given, python, cpu, tag):
    variables = dict(given)
    TOOLCHAIN["choose_one_architecture"](variables, python, cpu)
    assert variables["_PYTHON_HOST_PLATFORM"] == tag
    assert variables["ARCHFLAGS"] == f"-arch {tag.rpartition('-')[2]}"


def test_two_architectures_at_once_are_refused():
    variables = {"ARCHFLAGS": "-arch arm64 -arch x86_64"}
    with pytest.raises(SystemExit, match="one architecture"):
        TOOLCHAIN["choose_one_architecture"](variables, "macosx-11.0-universal2", "arm64")


@pytest.mark.skipif(sys.platform == "win32", reason="is about macOS")
def test_openmp_is_sought_in_conda_and_then_in_homebrew(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/brew").touch(0o755)
    variables = {"CONDA_PREFIX": "conda", "PATH": str(tmp_path / "bin")}
    expected = [Path("conda"), Path(sys.base_prefix), tmp_path / "opt/libomp"]
    assert list(TOOLCHAIN["openmp_prefixes"](variables)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's libraries stand for a Mac's")
@pytest.mark.parametrize("first", range(4))
def test_a_mac_shares_the_openmp_that_is_loaded_or_will_be(first, tmp_path, monkeypatch):
    require("gcc")
    (tmp_path / "empty.c").touch()
    run("gcc", "-shared", "empty.c", "-o", "empty", cwd=tmp_path)
    places = [tmp_path / name / "lib/libomp.dylib" for name in ("loaded", "torch", "conda", "own")]
    for path in places[first:]:
        path.parent.mkdir(parents=True)
        shutil.copy(tmp_path / "empty", path)
        (path.parents[1] / "__init__.py").touch()
    monkeypatch.setattr(machine, "_loaded_libraries", lambda: ["libgomp.dylib", str(places[0])])
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "conda"))
    machine.load_openmp(str(places[3]))
    monkeypatch.undo()
    mapped = Path("/proc/self/maps").read_text()
    assert [path for path in places if str(path) in mapped] == [places[first]]
