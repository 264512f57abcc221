"""The CUDA toolkit, and what is built from it: the emulated driver, and PyCUDA itself."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYCUDA = "2026.1"


def _output(*command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True)


def toolkit_root():
    """Ask nvcc, since the one on PATH may be a wrapper."""
    report = _output("nvcc", "--dryrun", "-E", "-x", "cu", "-").stderr
    return Path(re.search(r"^#\$ TOP=(.*)$", report, re.MULTILINE)[1]).resolve()


def _unsupported_functions(include):
    headers = "#include <cuda.h>\n#include <cudaProfiler.h>\n"
    declared = _output("gcc", "-E", "-P", include, "-", text=headers).stdout
    names = sorted(set(re.findall(r"\b(cu[A-Z]\w*)\(", declared)))
    return "".join(f"__attribute__((weak)) int {name}(void) {{ return 801; }}\n" for name in names)


def _replace(path, make):
    """Several processes may build at once."""
    draft = path.with_suffix(f".{os.getpid()}")
    make(draft)
    draft.chmod(0o755)
    draft.replace(path)


def build_emulator(folder):
    """Make the driver and an nvcc for it, and return the variables under which they are used."""
    folder.mkdir(parents=True, exist_ok=True)
    library, sources = folder / "libcuda.so.1", sorted(HERE.glob("*.cpp"))
    newest = max(path.stat().st_mtime for path in [*sources, HERE / "fibers.h"])
    if not library.exists() or library.stat().st_mtime < newest:
        include = f"-I{toolkit_root() / 'include'}"
        command = ["g++", "-O2", "-w", "-shared", "-fPIC", include, "-Wl,-soname,libcuda.so.1"]
        command += [*sources, "-x", "c", "-", "-o"]
        rest = _unsupported_functions(include)
        _replace(
            library, lambda to: subprocess.run([*command, to], input=rest, text=True, check=True)
        )
    words = shlex.join([sys.executable, "-IS", str(HERE / "nvcc.py"), shutil.which("nvcc")])
    _replace(folder / "nvcc", lambda to: to.write_text(f'#!/bin/sh\nexec {words} "$@"\n'))

    def first(variable):
        return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))

    return {
        "EMULATED_CUDA": str(folder),
        "PATH": first("PATH"),
        "LD_LIBRARY_PATH": first("LD_LIBRARY_PATH"),
    }


def pip(*arguments):
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *quiet], check=True)


def build_pycuda_wheel(folder, emulator):
    """Build PyCUDA with no driver at hand. The wheel also runs on a real one.

    pip alone fails where nvcc is a wrapper, and NVIDIA's own link stub crashes `SourceModule`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        work, bare = Path(scratch), ["--no-deps", "--no-build-isolation"]
        pip("download", *bare, "--no-binary", "pycuda", "-d", work, f"pycuda=={PYCUDA}")
        with tarfile.open(work / f"pycuda-{PYCUDA}.tar.gz") as archive:
            archive.extractall(work, filter="data")
        (work / "libcuda.so").symlink_to(emulator / "libcuda.so.1")
        settings = {
            "CUDA_ROOT": str(toolkit_root()),
            "CUDADRV_LIB_DIR": [str(work)],
            "CUDA_ENABLE_CURAND": False,
            "CXXFLAGS": ["-O1", "-g0", "-w"],
            "LDFLAGS": ["-s"],
        }
        source = work / f"pycuda-{PYCUDA}"
        (source / "siteconf.py").write_text("".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        pip("wheel", *bare, "-w", folder, source)


def install_pycuda(wheels, emulator):
    """Install PyCUDA from a wheel in `wheels`, which is built there if need be."""
    pattern = f"pycuda-{PYCUDA}-cp{sys.version_info.major}{sys.version_info.minor}-*.whl"
    if not any(wheels.glob(pattern)):
        print("Building PyCUDA; this takes a minute or two.", flush=True)
        build_pycuda_wheel(wheels, emulator)
    pip("install", *wheels.glob(pattern))
