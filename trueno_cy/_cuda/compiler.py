"""From the sources in `cuda_src` to loaded modules, or to PTX."""

import functools
import hashlib
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import dtype_macros
from trueno_cy._cuda import cache
from trueno_cy._cuda import driver as _driver
from trueno_cy.errors import GpuError, InvalidInputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the sources inside the package, and a checkout beside it.
_SOURCES = next(p for p in (_PACKAGE / "cuda_src", _PACKAGE.parent / "cuda_src") if p.is_dir())
INCLUDE_DIRS = (_SOURCES, _PACKAGE / "csrc")
# No module uses every function of the math headers (177) or every value (550).
OPTIONS = ("-std=c++17", "--fmad=false", "-diag-suppress=177,550")

_compiling = threading.Lock()
_modules: dict[str, Any] = {}
_driver.immortal.append(_modules)


def source_of(
    file: str, lines: Iterable[str] = (), dtype: np.dtype[Any] | None = None, **macros: object
) -> str:
    """Return the text of a module: macros, a file of `cuda_src`, and `lines` that instantiate it.

    With `dtype`, the macros include those that `one_dtype.cuh` needs.
    """
    defined = macros if dtype is None else dtype_macros(dtype.name) | macros
    definitions = (f"#define {name} {value}" for name, value in defined.items())
    return "\n".join([*definitions, f'#include "{file}"', *lines, ""])


def run_nvcc(*arguments: str) -> str:
    try:
        done = subprocess.run([_driver.find_nvcc(), *arguments], capture_output=True, text=True)
    except OSError as error:
        raise GpuError(f"nvcc could not be run: {error}") from error
    if done.returncode:
        raise GpuError(f"nvcc failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


@functools.cache
def _toolchain() -> bytes:
    """A digest of all that a module depends on, beside its own text."""
    digest = hashlib.sha256(run_nvcc("--version").encode())
    digest.update(repr((OPTIONS, _driver.device().architecture)).encode())
    for path in sorted(p for folder in INCLUDE_DIRS for p in folder.rglob("*")):
        if path.suffix in (".h", ".cu", ".cuh"):
            digest.update(path.read_bytes())
    return digest.digest()


def _compile(source: str, key: str) -> Any:
    from pycuda.compiler import SourceModule

    device = _driver.device()
    # PyCUDA's cache is not written atomically, so it gets a private one, and we take the cubin.
    with tempfile.TemporaryDirectory() as folder, device as driver:
        try:
            module = SourceModule(
                source,
                nvcc=_driver.find_nvcc(),
                options=list(OPTIONS),
                no_extern_c=True,
                cache_dir=folder,
                include_dirs=list(map(str, INCLUDE_DIRS)),
            )
        except (driver.CompileError, OSError) as error:
            output = getattr(error, "stderr", None) or getattr(error, "stdout", None) or error
            text = output.decode(errors="replace") if isinstance(output, bytes) else output
            raise GpuError(f"nvcc could not compile a kernel:\n{text}") from error
        for cubin in Path(folder).glob("*.cubin"):
            cache.write(key, cubin.read_bytes())
    return module


def load(source: str) -> Any:
    """Return the module for this text, from memory, from the disk cache or from nvcc."""
    device = _driver.device()
    with _compiling:
        if source not in _modules:
            key = hashlib.sha256(_toolchain() + source.encode()).hexdigest()
            if (cubin := cache.read(key)) is None:
                _modules[source] = _compile(source, key)
            else:
                with device as driver:
                    _modules[source] = driver.module_from_buffer(cubin)
        return _modules[source]


def ptx_of(source: str, arch: str) -> str:
    """Return the PTX of a module. This needs nvcc alone."""
    if not isinstance(arch, str) or not re.fullmatch(r"sm_\d{2,3}[a-z]?", arch, re.ASCII):
        raise InvalidInputError(f"emit_ptx: arch must be a name such as 'sm_75', got {arch!r}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.cu")
        path.write_text(source)
        includes = (f"-I{include}" for include in INCLUDE_DIRS)
        ptx = path.with_suffix(".ptx")
        run_nvcc("--ptx", f"-arch={arch}", *OPTIONS, *includes, "-o", str(ptx), str(path))
        return ptx.read_text()


def parameter_names(file: str, kernel: str) -> list[str]:
    """Return the names that `file` gives the parameters of a kernel."""
    text = (_SOURCES / file).read_text()
    macros = dict(re.findall(r"^#define (\w+) (.*)$", text, re.MULTILINE))
    (listed,) = re.findall(rf"__global__ void {kernel}\((.*)\) {{", text)
    expanded = ", ".join(macros.get(entry, entry) for entry in listed.split(", "))
    return re.findall(r"(\w+)(?:,|$)", expanded)
