"""From the sources in `cuda_src` to loaded modules, or to PTX."""

import functools
import hashlib
import re
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trueno_cy._array.dtypes import dtype_macros
from trueno_cy._cuda import cache
from trueno_cy._cuda import driver as _driver
from trueno_cy._cuda.nvcc import find_nvcc, harmless_environment, run_nvcc
from trueno_cy._runtime.kernels import RECIPROCAL_IS_INFINITE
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
    macros["TC_RECIPROCAL_IS_INFINITE"] = int(RECIPROCAL_IS_INFINITE)
    defined = macros if dtype is None else dtype_macros(dtype.name) | macros
    definitions = (f"#define {name} {value}" for name, value in defined.items())
    return "\n".join([*definitions, f'#include "{file}"', *lines, ""])


@functools.cache
def _toolchain() -> bytes:
    """A digest of all that a module depends on, beside its own text."""
    device, digest = _driver.device(), hashlib.sha256(run_nvcc("--version").encode())
    digest.update(repr((OPTIONS, device.architecture, device.target)).encode())
    for path in sorted(p for folder in INCLUDE_DIRS for p in folder.rglob("*")):
        if path.suffix in (".h", ".cu", ".cuh"):
            digest.update(path.read_bytes())
    return digest.digest()


def _compile(source: str, key: str) -> Any:
    """PyCUDA's own cache is not written atomically, and costs a further run of nvcc.

    Without it, the cubin for ours shows only on its way to the driver.
    """
    from pycuda.compiler import SourceModule

    with _driver.device() as driver, harmless_environment():
        load_image, thread = driver.module_from_buffer, threading.get_ident()

        def keep_and_load(image: bytes, *arguments: Any, **keywords: Any) -> Any:
            if threading.get_ident() == thread:
                cache.write(key, image)
            return load_image(image, *arguments, **keywords)

        try:
            driver.module_from_buffer = keep_and_load
            return SourceModule(
                source,
                nvcc=find_nvcc(),
                options=list(OPTIONS),
                no_extern_c=True,
                cache_dir=False,
                include_dirs=list(map(str, INCLUDE_DIRS)),
            )
        except (driver.CompileError, OSError) as error:
            output = getattr(error, "stderr", None) or getattr(error, "stdout", None) or error
            text = output.decode(errors="replace") if isinstance(output, bytes) else output
            raise GpuError(f"nvcc could not compile a kernel:\n{text}") from error
        finally:
            driver.module_from_buffer = load_image


def load(source: str) -> Any:
    """Return the module for this text, from memory, from the disk cache or from nvcc."""
    device = _driver.device()
    with _compiling:
        if source not in _modules:
            key = hashlib.sha256(_toolchain() + source.encode()).hexdigest()
            if (image := cache.read(key)) is None and device.target != device.architecture:
                cache.write(key, image := ptx_of(source, device.target).encode() + b"\0")
            if image is None:
                _modules[source] = _compile(source, key)
            else:
                with device as driver:
                    _modules[source] = driver.module_from_buffer(image)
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
