"""Many threads in the same code at once. Without a GIL they truly overlap."""

import sys
import sysconfig
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler.launching import RUN, Folder
from tests.support.programs import python

TOGETHER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np

sys.setswitchinterval(1e-5)
THREADS = 8
start = threading.Barrier(THREADS)

def together(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda number: (start.wait(), work(number))[1], range(THREADS)))
"""


def accelerated(tmp_path, program):
    folder = Folder(tmp_path)
    folder.write("job.py", TOGETHER + program)
    return folder.output(f"{RUN} job.py")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="there is a GIL")
def test_no_module_turns_the_gil_on():
    code = """
        import importlib, pathlib, sys, trueno_cy
        top = pathlib.Path(trueno_cy.__file__).parent
        paths = [*top.rglob("*.so"), *top.rglob("*.pyd")]
        for path in paths:
            name = ".".join(path.relative_to(top.parent).parts[:-1] + (path.name.split(".")[0],))
            importlib.import_module(name)
        print(len(paths) > 40, sys._is_gil_enabled())
    """
    assert python(code) == "True False"


def test_one_site_does_each_update_once_while_it_is_switched_off_and_on(tmp_path):
    """Work on arrays keeps the sites on, work on numbers turns them off, and a global changes."""
    program = """
def step(total, count, x):
    total += x * one
    y = (x + x) * one
    for _ in (1, 2):
        count[0] += 1
    total += y - x
    return total

def work(number):
    global one
    x = (1.0, np.ones(3), 1.0, np.ones(5000))[number % 4]
    total, count = x * 0, [0]
    for i in range(3000):
        one = np.float64(i) * 0 + 1
        total = step(total, count, x)
        for site in sites if i % 50 == number else ():
            site.switch_on()
    return np.unique(total).tolist(), count[0]

one = 1.0
sites = [constant for constant in step.__code__.co_consts if hasattr(constant, "is_on")]
print(len(sites) > 1, together(work) == [([6000.0], 6000)] * THREADS)
"""
    assert accelerated(tmp_path, program) == "True True"


def test_threads_that_meet_the_first_site_at_once_all_get_our_bits(tmp_path):
    program = """
x = np.random.default_rng(0).random(100_000, np.float32)
results = together(lambda number: np.exp(x * x).tobytes())
import trueno_cy as tc
print(set(results) == {tc.exp(x * x).tobytes()})
"""
    assert accelerated(tmp_path, program) == "True"


def test_each_thread_keeps_its_error_state_and_its_warnings_line(tmp_path):
    program = """
import traceback

def work(number):
    x, lines = np.zeros(2000), []
    with np.errstate(divide="raise" if number % 2 else "ignore"):
        for _ in range(300):
            try:
                y = x + 1
                y = y / x
            except FloatingPointError as error:
                lines.append(traceback.extract_tb(error.__traceback__)[0].line)
    return lines

print(together(work) == [[], ["y = y / x"] * 300] * (THREADS // 2))
"""
    assert accelerated(tmp_path, program) == "True"


def test_a_warning_that_a_thread_makes_an_error_comes_before_the_write(tmp_path):
    program = """
import warnings

def work(number):
    x, y = np.full(50_000, np.inf), np.ones(50_000)
    try:
        y[:] = (x - x) * 2
    except RuntimeWarning:
        return y[0]

with warnings.catch_warnings(action="error"):
    print(together(work) == [1] * THREADS)
"""
    assert accelerated(tmp_path, program) == "True"


def test_every_driver_from_its_first_call_on():
    program = """
from tests.fuzz.drivers import calls
shared = calls(40)
results = together(lambda number: [[call().tobytes() for call in shared] for _ in range(6)])
print(results == [[[call().tobytes() for call in shared]] * 6] * THREADS)
"""
    assert python(TOGETHER + program) == "True"


def test_no_two_threads_get_the_same_reused_memory():
    program = """
from trueno_cy._runtime.allocator import new_result

def work(number):
    for _ in range(200):
        block = new_result((40 << 20,), np.uint8)
        block[:: 4 << 20] = number
        if (block[:: 4 << 20] != number).any():
            return False
    return True

print(all(together(work)))
"""
    assert python(TOGETHER + program) == "True"


def test_a_profile_counts_every_call_while_others_come_and_go():
    program = """
import trueno_cy as tc

def work(number):
    x = np.ones(number + 1)
    for _ in range(20):
        with tc.profile():
            for _ in range(100):
                tc.add(x, x)

with tc.profile() as profiler:
    together(work)
print(profiler.stats("add").count)
"""
    assert python(TOGETHER + program) == "16000"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier Pythons count every reference")
def test_an_argument_that_the_caller_lends_is_not_overwritten(tmp_path):
    program = """
def scaled(a):
    print(end="")
    a = a * 2 + 1
    return a

def caller():
    x = np.ones(1 << 20)
    try:
        return [scaled(x), x]
    finally:
        pass

print([array[0] for array in caller()] == [3, 1])
"""
    assert accelerated(tmp_path, program) == "True"


def test_threads_that_meet_a_function_at_once_leave_no_dangling_entry(tmp_path):
    """The second thread's entry replaces the first's, which an instruction may have borrowed."""
    program = """
from trueno_cy._compiler import functions

def count(x):
    return len(np.unique(x * x + x))

x = np.arange(50_000.0)
count(x), count(x)
first = functions._by_id[id(np.unique)]
functions._enter_by_name("unique")
print(any(held is first for held in functions._known), count(x))
"""
    assert accelerated(tmp_path, program) == "True 50000"


@tc.fuse
def inverse(a):
    return 1 / (a + a)


def test_an_idle_thread_keeps_no_array_of_another_alive():
    a = np.zeros(50_000)
    with ThreadPoolExecutor(1) as pool, pytest.warns(RuntimeWarning):
        warnings.resetwarnings()  # with any "error" filter left, NumPy would do the work
        warnings.simplefilter("always")
        pool.submit(inverse, a).result()
        time.sleep(0.05)
        reference = weakref.ref(inverse(a))
        assert reference() is None
