"""The package installs from a wheel, an sdist and a git URL, and works away from the checkout."""

import runpy
import shutil
import sys
import zipfile

import pytest

from tests.support.programs import ROOT, require, run

CHECK = """
import math, pathlib, numpy as np, trueno_cy as tc, trueno_cy.numpy
assert "site-packages" in pathlib.Path(tc.__file__).parts
assert abs(tc.sum(tc.exp(np.ones(10**6))) / 1e6 - math.e) < 1e-14
print(*tc.available_backends())
"""


def install_and_check(requirement, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", requirement, cwd=folder)
    assert "scalar" in run(python, "-c", CHECK, cwd=folder)
    assert "Threads" in run(python, "-m", "trueno_cy", cwd=folder)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the working tree's files, with nothing that was built."""
    require("git")
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "--all"], ["commit", "--message", "Everything"]):
        run(*git, *command, cwd=folder)
    return folder


@pytest.mark.slow
def test_sdist_and_the_wheel_made_from_it(repository, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, repository)
    (sdist,) = tmp_path.glob("*.tar.gz")
    # This is the first half of `pip install SDIST`, with the wheel kept.
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, sdist)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"trueno_cy/py.typed", "trueno_cy/elementwise.pyi", "trueno_cy/_core/door.pyi"} <= names
    assert all(name.startswith("trueno_cy") for name in names)
    install_and_check(wheel, tmp_path)


@pytest.mark.slow
def test_git_url(repository, tmp_path):
    install_and_check(f"git+{repository.as_uri()}", tmp_path)


def test_stubs_follow_the_table():
    tool = runpy.run_path(str(ROOT / "trueno_cy/csrc/tools/write_stubs.py"))
    for path, home in tool["STUBS"].items():
        assert path.read_text() == tool["stub"](home), "run `make stubs`"


def test_every_compiled_module_has_a_stub():
    sources = list(ROOT.glob("trueno_cy/_core/*.pyx"))
    assert sources
    assert [path.name for path in sources if not path.with_suffix(".pyi").exists()] == []
