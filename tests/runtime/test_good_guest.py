"""Living in someone else's process: threads, forks, signals and floating-point modes."""

import ctypes.util
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.programs import missing, python, run
from trueno_cy._runtime.threads import SURVIVE_FORK

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses glibc")
THREADS_IN_A_CHILD = 2 if SURVIVE_FORK else 1
OPENMP_REGION = """
        import ctypes
        gomp = ctypes.CDLL("libgomp.so.1")
        nothing = ctypes.CDLL("libc.so.6").getpid
        gomp.GOMP_parallel(nothing, None, 2, 0)
"""
FORK_AND_SUM = """
        import multiprocessing, numpy as np
        def work(n):
            import trueno_cy as tc
            tc.set_num_threads(2)
            return int(tc.sum(tc.sqrt(np.full(n, 4.0)))), tc.get_num_threads()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, [10**6] * 2))
"""


def llvm_openmp():
    return ctypes.util.find_library("omp") or missing("LLVM's OpenMP")


def test_many_threads_call_at_once():
    arrays = [np.arange(200_000.0) + i for i in range(8)]
    with ThreadPoolExecutor(8) as pool:
        sums = list(pool.map(lambda x: {tc.sum(tc.add(x, x)) for _ in range(30)}, arrays))
    assert sums == [{200_000 * (199_999 + 2 * i)} for i in range(8)]


def test_the_gil_is_released():
    x, seen = np.zeros(8_000_000), set()

    def work():
        with tc.use_backend("scalar"):
            tc.exp(x, out=x)

    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        seen.add(int(np.count_nonzero(x[::4000].tolist())))
    # A held GIL would let this thread in only at the few pauses for signals.
    assert len(seen) > 20


@linux
@pytest.mark.parametrize("on_llvm", [False, True])
def test_fork_after_a_threaded_call(on_llvm):
    variables = {"LD_PRELOAD": llvm_openmp()} if on_llvm else {}
    before = """
        import numpy as np, trueno_cy as tc
        tc.set_num_threads(2)
        tc.exp(np.ones(10**6))
    """
    after = "        print(tc.sum(np.ones(10**7)))"
    assert python(before + FORK_AND_SUM + after, **variables).splitlines() == [
        str([(2000000, 1 if on_llvm else THREADS_IN_A_CHILD)] * 2),
        "10000000.0",
    ]


@linux
def test_fork_after_another_library_used_openmp():
    code = "        import trueno_cy" + OPENMP_REGION + FORK_AND_SUM
    assert python(code) == str([(2000000, THREADS_IN_A_CHILD)] * 2)


@linux
def test_first_import_in_a_child_whose_parent_used_openmp():
    assert python(OPENMP_REGION + FORK_AND_SUM) == str([(2000000, 2)] * 2)  # LLVM's starts afresh


@linux
def test_such_a_child_can_fork_in_its_turn():
    code = """
        import os
        for generation in range(2):
            if os.fork():
                os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
            import numpy as np, trueno_cy as tc
            tc.set_num_threads(2)
            print(tc.sum(tc.sqrt(np.full(10**7, 4.0))), flush=True)
    """
    assert python(OPENMP_REGION + code).split() == ["20000000.0"] * 2


WORKER = """
import multiprocessing, os, sys, threading

def work():
    exec(sys.argv[2])
    import numpy as np, trueno_cy as tc
    default = tc.get_num_threads()
    tc.set_num_threads(5)
    before, x = set(os.listdir("/proc/self/task")), np.ones(10**7)
    seen, done = set(), threading.Event()

    def watch():
        while not done.is_set():
            seen.add(len(set(os.listdir("/proc/self/task")) - before) - 1)

    watcher = threading.Thread(target=watch)
    watcher.start()
    for _ in range(200):
        if 4 not in seen:
            tc.sin(x)
    done.set()
    print(default, tc.get_num_threads(), 4 in seen)

if __name__ == "__main__":
    worker = multiprocessing.get_context(sys.argv[1]).Process(target=work)
    worker.start()
    worker.join()
"""


@linux
@pytest.mark.skipif(not SURVIVE_FORK, reason="is about libgomp")
@pytest.mark.parametrize("method", ["fork", "forkserver"])
@pytest.mark.parametrize("first", ["import sklearn", "import ctypes; ctypes.CDLL('libgomp.so.1')"])
def test_a_worker_that_loads_openmp_before_us_has_its_threads(method, first, tmp_path):
    (tmp_path / "job.py").write_text(WORKER)
    output = run(sys.executable, tmp_path / "job.py", method, first, OMP_NUM_THREADS="3")
    assert output == "3 5 True\n"


@linux
def test_first_import_in_a_child_whose_parent_loaded_llvms_openmp():
    assert python(FORK_AND_SUM, LD_PRELOAD=llvm_openmp()) == str([(2000000, 1)] * 2)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "call",
    ["tc.sin(x[0, :2**28], out=out)", "tc.sum(x)", "tc.std(x[:2**20, :2**20], axis=1)"],
)
def test_ctrl_c_stops_a_long_call(call, count):
    # Left alone, the first takes many seconds and the others for ever.
    code = f"""
        import signal, numpy as np, trueno_cy as tc
        x, out = np.broadcast_to(np.float32(1e30), (2**20, 2**28)), np.zeros(2**28, np.float32)
        tc.set_num_threads({count})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            {call}
        except KeyboardInterrupt:
            print(out[-1], tc.sum(np.ones(10**6)))
    """
    assert python(code) == "0.0 1000000.0"


def test_import_keeps_subnormals_and_loads_nothing_optional():
    code = """
        import sys, numpy as np
        before = set(sys.modules)
        import trueno_cy
        print(np.float32(1e-38) / np.float32(4) > 0, sys.float_info.min / 4 > 0)
        added = {name.partition(".")[0] for name in set(sys.modules) - before} - {"numpy"}
        print(*(name for name in added - sys.stdlib_module_names if "cython" not in name))
    """
    assert python(code).splitlines() == ["True True", "trueno_cy"]


@linux
@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets MXCSR")
@pytest.mark.parametrize("size", [16, 10**6])
def test_the_callers_floating_point_mode_is_neither_used_nor_changed(size):
    code = f"""
        import ctypes, numpy as np, trueno_cy as tc
        x = np.full({size}, 1e-40, np.float32)
        def results():
            return [f(x).tobytes() for f in (tc.sqrt, tc.sum, tc.mean, tc.cumsum, tc.linalg.norm)]
        expected = results()
        libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(environment)
        environment[7] |= 0xE040  # flush to zero, read subnormals as zero, round toward zero
        libm.fesetenv(environment)
        same = results() == expected
        libm.fegetenv(environment)
        print(same, environment[7] & 0xE040 == 0xE040, (x + x).any())
    """
    assert python(code) == "True True False"
