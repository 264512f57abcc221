"""Many threads, forks, too little memory, and a million calls."""

import platform

import pytest

from tests.support.programs import python

CALLS = """
        import numpy as np, trueno_cy as tc
        from tests.fuzz.drivers import calls
"""
glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="uses mallinfo")
# In 10,000 calls each one is made over 400 times, and malloc's least is 32 bytes.
ALLOWED = (0, 200, 10_000)


def test_eight_threads_call_while_another_forks():
    code = """
        import os, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        tc.set_num_threads(2)
        work = calls(1100)
        expected = [call() for call in work]
        stop, wrong = threading.Event(), []

        def right(index):
            return np.array_equal(work[index % len(work)](), expected[index % len(work)])

        def keep_calling(index):
            while not stop.is_set():
                index += 1
                wrong.extend([] if right(index) else [index])

        callers = [threading.Thread(target=keep_calling, args=(2 * i,)) for i in range(8)]
        for thread in callers:
            thread.start()
        statuses = []
        for index in range(len(work)):
            if os.fork() == 0:
                os._exit(not right(index))
            statuses.append(os.wait()[1])
        stop.set()
        for thread in callers:
            thread.join()
        print(set(statuses), wrong)
    """
    assert python(CALLS + code) == "{0} []"


def test_memory_error_under_a_cap_and_the_next_call_works():
    code = """
        import resource
        small, large = calls(600), calls(400_000)
        expected = [call() for call in small]
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 20_000_000, -1))
        refused = 0
        for index, call in enumerate(large):
            try:
                call()
            except MemoryError:
                refused += 1
            assert np.array_equal(small[index](), expected[index])
        print(refused >= len(large) - 1)
    """
    assert python(CALLS + code) == "True"


def exceeded(arguments):
    code = f"from tests.fuzz.growth import *; kept = []; print(*growth({arguments}))"
    return [int(n) > most for n, most in zip(python(code).split(), ALLOWED, strict=True)]


@glibc
@pytest.mark.parametrize("count", [10_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_no_growth_in_memory_or_reference_counts(count):
    assert exceeded(count) == [False] * 3


@glibc
def test_the_least_leak_would_be_noticed():
    assert exceeded("10_000, lambda: libc.malloc(1)") == [False, False, True]
    assert exceeded("10_000, lambda: kept.append([tc.add])")[:2] == [True, True]
