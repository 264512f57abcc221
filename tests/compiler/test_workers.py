"""The workers of an accelerated program are accelerated too."""

import multiprocessing
import sys

import pytest

from tests.compiler.launching import FUSED, RUN, WORK, Folder

POOLS = f"""\
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
had_numpy = "numpy" in sys.modules
import own, watch
{WORK}
def task():
    return had_numpy, watch.passes(work), watch.passes(own.work)

def nested(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply(task)

if __name__ == "__main__":
    with ProcessPoolExecutor(1, multiprocessing.get_context(sys.argv[1])) as pool:
        print(*pool.submit(nested, sys.argv[1]).result())
"""


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.write("own.py", WORK)
    return folder


@pytest.mark.parametrize(
    ("program", "method"),
    [("job.py", "fork"), ("job.py", "spawn"), ("job.py", "forkserver"), ("-m job", "spawn")],
)
def test_workers_and_their_own_workers_run_fused(folder, program, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    folder.write("job.py", POOLS)
    line = f"-Wignore::DeprecationWarning {RUN} {program} {method}"
    assert folder.output(line) == f"False {FUSED} {FUSED}"


@pytest.mark.skipif(sys.platform == "win32", reason="this system cannot fork")
def test_what_a_fork_server_loads_in_advance_runs_fused(folder):
    script = """
        import multiprocessing, own, watch
        if __name__ == "__main__":
            multiprocessing.set_forkserver_preload(["own"])
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                print(pool.apply(watch.passes, [own.work]))
    """
    folder.write("job.py", script)
    assert folder.output(f"{RUN} job.py") == FUSED


def test_accelerate_passes_on_its_packages_and_no_more(folder):
    script = f"""{WORK}
def task():
    import own, watch
    return watch.passes(work), watch.passes(own.work)

if __name__ == "__main__":
    import multiprocessing.spawn, trueno_cy
    trueno_cy.accelerate("own")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(task))
"""
    folder.write("job.py", script)
    assert folder.output("job.py") == f"[] {FUSED}"
