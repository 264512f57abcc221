"""The package goes from a git clone to an sdist to a wheel, and works away from the checkout."""

import os
import platform
import runpy
import shutil
import sys
import zipfile

import pytest

from tests.compiler.launching import FUSED, WORK, Folder
from tests.support.programs import ROOT, require, run

CHECK = """
import importlib.metadata, math, pathlib, shutil, numpy as np, trueno_cy as tc, trueno_cy.numpy
assert "site-packages" in pathlib.Path(tc.__file__).parts
assert abs(tc.sum(tc.exp(np.ones(10**6))) / 1e6 - math.e) < 1e-14
assert "ld.global" in tc.gpu.kernels.RopeKernel(2, 8).emit_ptx() if shutil.which("nvcc") else True
assert importlib.metadata.entry_points(group="numba_extensions")
print(*tc.available_backends())
"""


def install_and_check(requirement, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", requirement, cwd=folder)
    assert "scalar" in run(python, "-c", CHECK, cwd=folder)
    assert "Threads" in run(python, "-m", "trueno_cy", cwd=folder)
    Folder(folder).write("job.py", f"import watch\n{WORK}print(watch.passes(work))")
    for command in ([python, "-m", "trueno_cy"], [python.with_name("trueno")]):
        assert run(*command, "run", "job.py", cwd=folder).strip() == FUSED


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
    # A clone is what `pip install git+URL` builds from, and its sdist has no file that it lacks.
    run("git", "clone", repository.as_uri(), tmp_path / "clone")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, tmp_path / "clone")
    (sdist,) = tmp_path.glob("*.tar.gz")
    # The first half of `pip install SDIST`, with the wheel kept. Plain drivers compile sooner.
    pip_wheel = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path]
    run(*pip_wheel, sdist, TRUENO_DEBUG="plain")
    (wheel,) = tmp_path.glob("*.whl")
    if sys.platform == "linux":
        tools = {"PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}
        run(sys.executable, "-m", "auditwheel", "repair", "-w", tmp_path / "fixed", wheel, **tools)
        (wheel,) = tmp_path.glob("fixed/*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {
        "trueno_cy/py.typed",
        "trueno_cy/_ops/elementwise/api.pyi",
        "trueno_cy/_dispatch/dispatcher.pyi",
    } <= names
    sources = [*ROOT.glob("cuda_src/**/*.cu*"), *ROOT.glob("trueno_cy/csrc/**/*.h")]
    packed = {name.removeprefix("trueno_cy/") for name in names}
    assert {str(path.relative_to(ROOT)).removeprefix("trueno_cy/") for path in sources} <= packed
    assert all(name.startswith("trueno_cy") for name in names)
    install_and_check(wheel, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulated CPU is an x86")
@pytest.mark.skipif(
    "OPENBLAS_CORETYPE" in os.environ, reason="NumPy's BLAS is told to use another CPU's kernels"
)
def test_a_cpu_with_sse42_but_no_avx():
    require("qemu-x86_64")
    code = """if True:
        import numpy as np, trueno_cy as tc
        x = np.ones((300, 64), np.float32)
        fused, weights = tc.fuse(lambda x: np.exp(x - 1).sum()), tc.quant.quantize(x, "f16")
        print(tc.get_backend(), fused(x), tc.matmul(x, x.T).max(), tc.nn.linear(x, weights).max())
    """
    output = run("qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", code)
    assert output == "sse2 19200.0 64.0 64.0\n"


def test_stubs_follow_the_table():
    tool = runpy.run_path(str(ROOT / "trueno_cy/csrc/tools/write_stubs.py"))
    for path, home in tool["STUBS"].items():
        assert path.read_text() == tool["stub"](home), "run `make stubs`"


def test_every_compiled_module_has_a_stub():
    sources = list(ROOT.glob("trueno_cy/**/*.pyx"))
    assert sources
    assert [path.name for path in sources if not path.with_suffix(".pyi").exists()] == []
