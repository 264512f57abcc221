"""What the operating system says about this machine and process.

No other Python module of the package needs to know which system that is.
"""

import contextlib
import ctypes
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec

_FORKED_WITHOUT_EXEC = 0x40  # a flag in /proc/self/stat
_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_PRIMARY = 2  # the binding that keeps every thread in the first place
_OWN_OPENMP = os.path.join(os.path.dirname(__file__), "libomp.dylib")
_HOMEBREW_PREFIXES = ("/opt/homebrew/opt/libomp", "/usr/local/opt/libomp")


def _read(path: str) -> str:
    """Return the text of one of Linux's files, or nothing."""
    if sys.platform == "win32":  # where any user may make such a folder
        return ""
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def cpu_name() -> str:
    if sys.platform == "win32":
        import winreg

        place = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
            return str(winreg.QueryValueEx(key, "ProcessorNameString")[0]).strip()
    if sys.platform == "darwin":
        name = ctypes.create_string_buffer(256)
        size = ctypes.byref(ctypes.c_size_t(len(name)))
        ctypes.CDLL(None).sysctlbyname(b"machdep.cpu.brand_string", name, size, None, None)
        return name.value.decode()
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


def at_fork(**handlers: Callable[[], object]) -> None:
    """Like `os.register_at_fork`, which Windows lacks."""
    if sys.platform != "win32":
        os.register_at_fork(**handlers)


def was_forked() -> bool:
    """Whether this process is a copy of another, and so lacks that one's threads."""
    fields = _read("/proc/self/stat").rpartition(")")[2].split()
    return len(fields) > 6 and bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def openmp_runtimes() -> list[tuple[str, range]]:
    """Return the file and the addresses of each mapping of an OpenMP runtime in this process."""
    lines = _read("/proc/self/maps").splitlines()
    fields = (line.split(maxsplit=5) for line in lines if re.search(r"/lib[gi]?omp\d*[-.]", line))
    return [(f[5], range(*(int(end, 16) for end in f[0].split("-")))) for f in fields]


def _loaded_libraries() -> Iterator[str]:
    loader = ctypes.CDLL(None)
    loader._dyld_get_image_name.restype = ctypes.c_char_p
    for index in range(loader._dyld_image_count()):
        yield os.fsdecode(loader._dyld_get_image_name(index) or b"")


def _llvm_runtimes() -> Iterator[str]:
    """Yield the copies that this process has loaded, and then those that it may load later."""
    names = ("libomp.dylib", "libiomp5.dylib")
    yield from (path for path in _loaded_libraries() if os.path.basename(path) in names)
    with contextlib.suppress(ImportError, ValueError):  # a program has put a stand-in there
        torch = find_spec("torch")
        for folder in (torch and torch.submodule_search_locations) or ():
            yield from (os.path.join(folder, "lib", name) for name in names)
    for prefix in (sys.base_prefix, *_HOMEBREW_PREFIXES):
        yield os.path.join(prefix, "lib", names[0])


def load_openmp(own_copy: str = _OWN_OPENMP) -> None:
    """On macOS, give `threads` its runtime. Two copies in a process crash, so ours comes last."""
    if not os.path.exists(own_copy):
        return
    for path in _llvm_runtimes():
        with contextlib.suppress(OSError):  # it is absent, or for the other CPU
            ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
            return
    ctypes.CDLL(own_copy, ctypes.RTLD_GLOBAL)


def _binds_threads() -> bool:
    return hasattr(os, "sched_setaffinity") and any(map(os.environ.get, _BINDING_VARIABLES))


def _cores_of_openmp_places() -> set[int]:
    """Return the cores that OpenMP binds threads to. This thread may be pinned to fewer."""
    cores: set[int] = set()
    if not _binds_threads():
        return cores
    for path in {path for path, _ in openmp_runtimes()}:
        with contextlib.suppress(OSError, AttributeError):  # a replaced file, or an old runtime
            runtime = ctypes.CDLL(path, os.RTLD_NOLOAD)
            places = runtime.omp_get_num_places()
            for place in range(
                min(places, 1) if runtime.omp_get_proc_bind() == _PRIMARY else places
            ):
                numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
                runtime.omp_get_place_proc_ids(place, numbers)
                cores.update(numbers)
    return cores


@contextlib.contextmanager
def unpinned() -> Iterator[None]:
    """Let a runtime that loads in this block see every core, and undo its pinning of this thread.

    Child processes and the libraries that load later would otherwise get one core between them.
    """
    if not _binds_threads():
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, before | _cores_of_openmp_places())
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def usable_cores(root: str = "") -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    counted = getattr(os, "process_cpu_count", os.cpu_count)
    cores = len(_cores_of_openmp_places() or affinity(0)) if affinity else counted() or 1
    return math.ceil(min(cores, cgroup_cpu_quota(root)))
