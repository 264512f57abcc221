"""Runs Python with a GPU: the real one if there is one, and else the emulated driver.

    python -m tests.gpu.run [--emulated | --idle] -m pytest tests/gpu

With `--idle` the emulated driver poses as an H100, and runs nothing.
PyCUDA is installed first if it is missing. Without nvcc the command runs with no GPU, except in CI.
"""

import ctypes
import importlib.util
import os
import shutil
import sys

from tests.gpu.emulator import toolkit
from tests.support.programs import ROOT

BUILD = ROOT / "build" / "gpu"


def has_real_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def main(arguments):
    idle = arguments[:1] == ["--idle"]
    emulated = idle or arguments[:1] == ["--emulated"]
    arguments, variables = arguments[emulated:], {}
    if os.environ.get("CI") and not shutil.which("nvcc"):
        sys.exit("nvcc is not installed, and in CI the GPU tests may not be skipped")
    if shutil.which("nvcc") and "EMULATED_CUDA" not in os.environ:
        emulator = toolkit.build_emulator(BUILD / "emulator")
        if importlib.util.find_spec("pycuda") is None:
            toolkit.install_pycuda(BUILD / "wheels", BUILD / "emulator")
        if emulated or not has_real_gpu():
            print("The GPU is emulated on the CPU.", file=sys.stderr, flush=True)
            variables = emulator
        if idle:
            variables |= {"EMULATED_IDLE": "1", "EMULATED_MULTIPROCESSORS": "132"}
        # From here on a GPU that does not start is a failure, and no reason to skip.
        variables |= {"TRUENO_CACHE_DIR": str(BUILD / "modules"), "TRUENO_TESTS_NEED_GPU": "1"}
    os.execve(sys.executable, [sys.executable, *arguments], os.environ | variables)


if __name__ == "__main__":
    main(sys.argv[1:])
