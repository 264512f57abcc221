"""The Pythons and compilers of other platforms, from conda-forge and PyPI, on an x86-64 Linux."""

import os
import subprocess
import sysconfig
from importlib.metadata import version

PYTHON, FREE_THREADED = "python=3.14.*=*cp314", "python=3.14.*=*cp314t"
FOR_QUICK_TESTS = ["pip", "numpy", "scipy", "pandas", "pytest", "hypothesis", "mpmath", "gguf"]
FOR_QUICK_TESTS += ["threadpoolctl", "cloudpickle"]
# The rest of the test extra, but for the packaging tools, and Numba, which holds NumPy back.
FOR_ALL_TESTS = ["scikit-learn", "xarray", "dask", "distributed", "joblib", "psutil", "matplotlib"]
FOR_ALL_TESTS += ["ipython", "ipykernel", "coverage", "airportsdata", "pytest-xdist"]


def call(*command, cwd=None, **variables):
    """Pass the output on through a pipe, since Python under Wine cannot use a file for it."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables, **streams) as process:
        process.stdin.close()
        while output := process.stdout.read1():
            os.write(1, output)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def script(path, line):
    """Write a shell script. An unchanged one keeps its date, by which ccache knows a compiler."""
    text = f'#!/bin/sh\nexec {line} "$@"\n'
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
        path.chmod(0o755)
    return path


class Linux:
    """Python 3.14 on this machine. Subclasses are other platforms, for which it cross-compiles."""

    tag = None  # of a wheel for another platform
    can_run = True
    from_url = False

    def __init__(self, folder):
        self.folder = folder

    def conda(self, name, platform, *packages):
        prefix = self.folder / name
        if not (prefix / "conda-meta").exists():
            options = ["--quiet", "--yes", "--no-pyc", "--override-channels", "-c", "conda-forge"]
            options += ["--prefix", prefix, "--platform", platform]
            call("micromamba", "create", *options, *packages, CONDA_OVERRIDE_OSX="14")
        return prefix

    def pip(self, python, marker, *arguments):
        """Install packages, unless the file `marker` says that this was done."""
        if not marker.exists() or marker.read_text() != repr(arguments):
            options = ["--quiet", "--no-compile", "--only-binary=:all:"]
            call(python, "-m", "pip", "install", *options, *arguments)
            marker.write_text(repr(arguments))

    def native(self, name="py314", python=PYTHON, packages=FOR_QUICK_TESTS):
        prefix = self.conda(name, "linux-64", python, "pip")
        # With the checkout's Cython, the C that it has generated is used again.
        tools = ["setuptools", f"Cython=={version('Cython')}"]
        self.pip(prefix / "bin/python", prefix / "installed", *tools, *packages)
        return prefix / "bin/python"

    def prepare(self):
        """Set `builder`, the Python that builds, and `python`, the command that runs."""
        self.builder = self.native(packages=[*FOR_QUICK_TESTS, *FOR_ALL_TESTS, "numba"])
        self.python = [self.builder]

    def build_variables(self):
        # With the checkout's flags, ccache has the kernels already.
        return {"CC": "gcc", "CFLAGS": sysconfig.get_config_var("CFLAGS")}

    def build_options(self):
        return []

    def run_variables(self):
        return {}

    def fill(self, site, tags, *packages):
        """Install another platform's packages, and note where NumPy's headers are."""
        options = [f"--platform={tag}" for tag in tags] + ["--upgrade", "--target", str(site)]
        self.pip(self.builder, site / "installed", *options, *packages)
        self.numpy_headers = site / "numpy/_core/include"

    def cross_variables(self, compiler, headers, suffix, link_flags=""):
        return {
            "CC": str(compiler),
            "CFLAGS": f"-DNDEBUG -fwrapv -Wall -I{headers} -I{self.numpy_headers}",
            "LDSHARED": f"{compiler} -shared {link_flags}",
            "SETUPTOOLS_EXT_SUFFIX": suffix,
            "_PYTHON_HOST_PLATFORM": self.tag,
        }


class FreeThreaded(Linux):
    def prepare(self):
        self.builder = self.native("py314t", FREE_THREADED, FOR_QUICK_TESTS + FOR_ALL_TESTS)
        self.python = [self.builder]


class FromGit(Linux):
    """The last commit, which pip builds from its URL with nothing of the checkout's."""

    from_url = True


class Windows(Linux):
    tag = "win-amd64"

    def prepare(self):
        self.builder = self.native()
        self.tools = self.conda("mingw", "linux-64", "gcc_impl_win-64")
        self.runtime = self.conda("mingw-runtime", "win-64", "libwinpthread")
        self.prefix = self.conda("win", "win-64", PYTHON)
        packages = [*FOR_QUICK_TESTS, "colorama", "tzdata"]  # pip reads markers for this machine
        self.fill(self.prefix / "Lib/site-packages", ["win_amd64"], *packages)
        self.python = ["wine", self.prefix / "python.exe"]
        call("wine", "winecfg", "-v", "win10", **self.run_variables())

    def build_variables(self):
        compiler = self.tools / "bin/x86_64-w64-mingw32-gcc"
        variables = self.cross_variables(compiler, self.prefix / "include", ".cp314-win_amd64.pyd")
        return variables | {"PATH": f"{os.environ['PATH']}:{self.runtime / 'Library/bin'}"}

    def build_options(self):
        return ["libraries=python314", f"library_dirs={self.prefix / 'libs'}"]

    def run_variables(self):
        return {
            "WINEPREFIX": str(self.folder / "wineprefix"),
            "WINEDEBUG": "-all",
            # Microsoft's own C library, and no WMI, in which Wine 8 crashes.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;_wmi.pyd=d",
            "WINEPATH": str(self.prefix / "Library/bin"),
        }


class Arm(Linux):
    tag = "linux-aarch64"

    def prepare(self):
        self.builder = self.native()
        self.prefix = self.conda("arm", "linux-aarch64", PYTHON, "libgomp", "libstdcxx")
        tags = ["manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64"]
        self.fill(self.prefix / "lib/python3.14/site-packages", tags, *FOR_QUICK_TESTS)
        # This script is `sys.executable` too, so child processes are emulated as well.
        emulator = 'qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0"'
        line = f"{emulator} {self.prefix / 'bin/python3.14'}"
        self.python = [script(self.prefix / "bin/python-emulated", line)]

    def build_variables(self):
        headers, suffix = self.prefix / "include/python3.14", ".cpython-314-aarch64-linux-gnu.so"
        return self.cross_variables("aarch64-linux-gnu-gcc", headers, suffix)


class Mac(Linux):
    """Zig's clang has the headers. Nothing can run the result, so it is linked strictly."""

    tag = "macosx-11.0-arm64"
    can_run = False

    def prepare(self):
        self.builder = self.native()
        self.pip(self.builder, self.builder.parents[1] / "installed-zig", "ziglang==0.15.2")
        self.prefix = self.conda("mac", "osx-arm64", PYTHON, "llvm-openmp")
        self.fill(self.prefix / "lib/python3.14/site-packages", ["macosx_14_0_arm64"], "numpy")
        zig = self.builder.parents[1] / "lib/python3.14/site-packages/ziglang/zig"
        line = f"{zig} cc -target aarch64-macos.11.0 -fno-sanitize=undefined"
        self.compiler = script(self.prefix / "clang", line)

    def build_variables(self):
        headers, suffix = self.prefix / "include/python3.14", ".cpython-314-darwin.so"
        libraries = f"{self.prefix}/lib/libpython3.14.dylib {self.prefix}/lib/libomp.dylib"
        variables = self.cross_variables(self.compiler, headers, suffix, libraries)
        return variables | {"OpenMP_ROOT": str(self.prefix)}


PLATFORMS = {
    "3.14": Linux,
    "3.14t": FreeThreaded,
    "git": FromGit,
    "windows": Windows,
    "aarch64": Arm,
    "macos": Mac,
}
