"""The hardware, and the environment that the libraries run in."""

import os
import platform
from pathlib import Path

import numpy as np

# These pin OpenBLAS to a kernel that may be slower than the one it would pick.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
TUNING_PREFIXES = (
    *("TRUENO_", "OMP_", "GOMP_", "OPENBLAS_", "MKL_", "NUMEXPR_"),
    *("NPY_", "ATEN_", "ONEDNN_", "MALLOC_", "ORT_INTRA_"),
)
AVX2_SWITCHES = {
    "TRUENO_BACKEND": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def _cpu_info(field: str) -> str:
    path = Path("/proc/cpuinfo")
    for line in path.read_text().splitlines() if path.exists() else ():
        key, _, value = line.partition(":")
        if key.strip() == field:
            return value.strip()
    return ""


def has_avx512() -> bool:
    return "avx512f" in _cpu_info("flags").split()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _caches() -> str:
    def read(cache: Path, field: str) -> str:
        return (cache / field).read_text().strip()

    sizes = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"))
    caches = [size.parent for size in sizes if read(size.parent, "type") != "Instruction"]
    return ", ".join(f"L{read(cache, 'level')} {read(cache, 'size')}" for cache in caches)


def describe_machine() -> dict[str, str]:
    return {
        "cpu": _cpu_info("model name") or platform.processor() or platform.machine(),
        "cores": str(core_count()),
        "avx512": "yes" if has_avx512() else "no",
        "caches": _caches(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }


def _numpy_avx512_features() -> list[str]:
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return [name for name in found if name.startswith(("AVX512", "X86_V4"))]


def worker_environment(avx2: bool) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    if avx2:
        environment |= AVX2_SWITCHES
        if features := _numpy_avx512_features():
            environment["NPY_DISABLE_CPU_FEATURES"] = " ".join(features)
    return environment


def tuning_variables(avx2: bool) -> dict[str, str]:
    """Return the variables that take some library off its default settings."""
    variables = worker_environment(avx2).items()
    return {name: value for name, value in variables if name.startswith(TUNING_PREFIXES)}
