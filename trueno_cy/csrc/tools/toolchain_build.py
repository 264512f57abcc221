"""What the build must do differently for each system, and where it finds OpenMP.

The compiler is asked what it builds for, so a cross compiler needs no further setting.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import NamedTuple

_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n"
# What a module that is linked with MinGW's OpenMP loads. Python does not look for them on the PATH.
_MINGW_LIBRARIES = ("libgomp-1.dll", "libwinpthread-1.dll", "libgcc_s_seh-1.dll")


class OpenMP(NamedTuple):
    compile_flags: list[str]
    link_flags: list[str]
    libraries: list[Path]  # to copy beside the module


class Toolchain:
    def __init__(self, compiler: Sequence[str]) -> None:
        self._compiler = list(compiler)
        defined = self._ask("-dM", "-E", "-x", "c", "-")
        macros = set(re.findall(r"#define (\w+)", defined))
        self.machine = next((m for m in ("x86_64", "aarch64") if f"__{m}__" in macros), "other")
        self._is_windows = "_WIN32" in macros
        self._is_mac_clang = {"__APPLE__", "__clang__"} <= macros
        self.compile_flags: list[str] = []
        self.link_flags: list[str] = []
        self.driver_flags = ["-fno-plt"] * ("__ELF__" in macros)
        if self.machine == "x86_64" and "__clang__" not in macros:
            # gcc clears and copies small structs with `rep`, which is slow to start on AMD's CPUs.
            self.driver_flags.append("-mstringop-strategy=libcall")
        if self._is_windows:
            # gcc aligns the stack to only 16 bytes there, and yet spills wider vectors as aligned.
            self.compile_flags = ["-DMS_WIN64=", "-Wa,-muse-unaligned-vector-move"]
            self.link_flags = ["-static"]

    def _ask(self, *options: str, source: str = "") -> str:
        command = [*self._compiler, *options]
        return subprocess.run(
            command, input=source, capture_output=True, text=True, check=True
        ).stdout

    def _mingw_library(self, name: str) -> Path:
        path = Path(self._ask(f"-print-file-name={name}").strip())
        if not (found := path if path.is_absolute() else shutil.which(name, os.R_OK)):
            raise SystemExit(f"OpenMP needs {name}; put its folder on the PATH")
        return Path(found)

    def _links(self, *flags: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "probe.c").write_text(_PROBE)
            try:
                self._ask(f"{folder}/probe.c", *flags, "-o", f"{folder}/probe")
            except subprocess.CalledProcessError:
                return False
        return True

    def openmp(self) -> OpenMP | None:
        if self._is_mac_clang:
            # The module is linked with no runtime. `_runtime/machine.py` chooses one at import.
            for prefix in openmp_prefixes(os.environ):
                flags = ["-Xpreprocessor", "-fopenmp", "-idirafter", str(prefix / "include")]
                library = prefix / "lib" / "libomp.dylib"
                if library.exists() and self._links(*flags, str(library)):
                    return OpenMP(flags, [], [library])
            return None
        if not self._links("-fopenmp"):
            return None
        names = _MINGW_LIBRARIES if self._is_windows else ()
        return OpenMP(["-fopenmp"], ["-fopenmp"], list(map(self._mingw_library, names)))


def openmp_prefixes(variables: MutableMapping[str, str]) -> Iterator[Path]:
    """Yield where LLVM's OpenMP may be installed on a Mac, the likeliest first."""
    yield from (Path(variables[n]) for n in ("OpenMP_ROOT", "CONDA_PREFIX") if variables.get(n))
    yield Path(sys.base_prefix)
    if brew := shutil.which("brew", path=variables.get("PATH")):
        yield Path(brew).parents[1] / "opt" / "libomp"


def choose_one_architecture(
    variables: MutableMapping[str, str],
    python_platform: str = sysconfig.get_platform(),
    machine: str = platform.machine(),
) -> None:
    """Keep a universal2 Python from building for both its CPUs, whose kernels differ."""
    if not python_platform.startswith("macosx"):
        return
    asked = set(re.findall(r"-arch\s+(\w+)", variables.get("ARCHFLAGS", ""))) or {machine}
    if len(asked) > 1:
        raise SystemExit("ARCHFLAGS must name one architecture; build a wheel for each")
    (architecture,) = asked
    variables["ARCHFLAGS"] = f"-arch {architecture}"
    version = variables.get("MACOSX_DEPLOYMENT_TARGET") or python_platform.split("-")[1]
    if architecture == "arm64" and version.startswith("10."):
        version = variables["MACOSX_DEPLOYMENT_TARGET"] = "11.0"
    variables["_PYTHON_HOST_PLATFORM"] = f"macosx-{version}-{architecture}"
