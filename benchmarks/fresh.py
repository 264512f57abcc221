"""Run a program in a new process, with the allocator on its default settings.

That shows what repeated calls cannot: the first, with its imports and compiling, and peak memory.
"""

import json
import re
import subprocess
import sys
import time
import timeit
from dataclasses import asdict
from pathlib import Path

from benchmarks import loading
from benchmarks.machine import worker_environment
from benchmarks.process import PROJECT_ROOT, WorkerError
from benchmarks.results import FreshRun

LATER_CALLS = 3


def measure(loader: str, program: Path, avx2: bool) -> FreshRun:
    command = [sys.executable, "-m", "benchmarks.fresh", loader, str(program)]
    done = subprocess.run(
        command, cwd=PROJECT_ROOT, env=worker_environment(avx2), capture_output=True, text=True
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise WorkerError(f"a new process ended with status {done.returncode}: {cause}")
    return FreshRun(**json.loads(done.stdout))


def _peak_bytes() -> int:
    # `getrusage` would count the peak of the parent, which `exec` does not forget.
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def _run_here(loader: str, program: Path) -> FreshRun:
    inputs = loading.plain(program).make()
    start = time.perf_counter()
    run = loading.LOADERS[loader](program).run
    run(*inputs)
    first = time.perf_counter() - start
    later = min(timeit.repeat(lambda: run(*inputs), number=1, repeat=LATER_CALLS))
    return FreshRun(first, later, _peak_bytes())


if __name__ == "__main__":
    print(json.dumps(asdict(_run_here(sys.argv[1], Path(sys.argv[2])))))
