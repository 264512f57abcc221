"""Running nvcc, with nothing in its environment that could change a kernel's bits."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from trueno_cy.errors import BackendUnavailableError, GpuError

# nvcc adds these to its own command line, or to those of the tools that it runs.
_FLAG_VARIABLES = (
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFE_FLAGS", "NVVM_FLAGS", "PTXAS_FLAGS",
    "OCG_FLAGS",
)  # fmt: skip
# A toolkit may not work without these, which concern only the host compiler.
_HARMLESS = re.compile(
    r"""(?<!\S)--?(?:allow-unsupported-compiler|(?:ccbin|compiler-bindir)[= ]+(?:"[^"]*"|\S+))"""
)


def _harmless_flags() -> dict[str, str]:
    given = {name: os.environ[name] for name in _FLAG_VARIABLES if name in os.environ}
    kept = {name: " ".join(_HARMLESS.findall(flags)) for name, flags in given.items()}
    return {name: flags for name, flags in kept.items() if flags != given[name]}


@contextlib.contextmanager
def harmless_environment() -> Iterator[None]:
    """For PyCUDA, which gives nvcc the environment of the process."""
    harmless = _harmless_flags()
    before = {name: os.environ[name] for name in harmless}
    try:
        os.environ.update(harmless)
        yield
    finally:
        os.environ.update(before)


def find_nvcc() -> str:
    if path := shutil.which("nvcc"):
        return path
    raise BackendUnavailableError(
        "nvcc, which compiles the GPU kernels, is not on PATH: install the CUDA toolkit"
    )


def run_nvcc(*arguments: str) -> str:
    command, variables = [find_nvcc(), *arguments], os.environ | _harmless_flags()
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=variables)
    except OSError as error:
        raise GpuError(f"nvcc could not be run: {error}") from error
    if done.returncode:
        raise GpuError(f"nvcc failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout
