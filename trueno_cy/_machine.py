"""What the operating system says about this machine and process."""

import math
import os
import re
from collections.abc import Iterator

_FORKED_WITHOUT_EXEC = 0x40  # a flag in /proc/self/stat


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def cpu_name() -> str:
    for line in _read("/proc/cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return os.uname().machine


def _cgroup_folders(root: str) -> Iterator[str]:
    """Yield this process's CPU cgroups and their ancestors, any of which may hold a quota."""
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, path = [*line.split(":", 2), "", ""][:3]
        if controllers and "cpu" not in controllers.split(","):
            continue
        # A container may see its own cgroup as the top, so the walk goes all the way up.
        parts = path.rstrip("/").split("/")
        for mount in {controllers, "cpu"} if controllers else {""}:
            for depth in range(len(parts), 0, -1):
                yield f"{root}/sys/fs/cgroup/{mount}" + "/".join(parts[:depth])


def cgroup_cpu_quota(root: str = "") -> float:
    """Return how many cores' worth of time the cgroups allow; infinity if they set no limit."""
    lowest = math.inf
    for folder in _cgroup_folders(root):
        fields = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if len(fields) == 2 and all(field.isdecimal() and int(field) for field in fields):
            lowest = min(lowest, int(fields[0]) / int(fields[1]))
    return lowest


def usable_cores(root: str = "") -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cgroup_cpu_quota(root)))


def inherited_openmp_by_fork() -> bool:
    """Whether a parent process loaded OpenMP, whose workers would then be missing here."""
    fields = _read("/proc/self/stat").rpartition(")")[2].split()
    forked = len(fields) > 6 and int(fields[6]) & _FORKED_WITHOUT_EXEC
    return bool(forked and re.search(r"/lib[gi]?omp\d*[-.]", _read("/proc/self/maps")))
