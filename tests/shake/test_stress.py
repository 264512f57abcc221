"""Many threads, forks, too little memory, and a million calls."""

import gc
import sys

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.programs import python

# Work for each driver, on arrays of a side that is given.
CALLS = """
        import numpy as np, trueno_cy as tc
        def calls(side):
            x = np.random.default_rng(0).normal(size=(side, 64)).astype(np.float32)
            heads, weights = x.reshape(2, -1, 64), tc.quant.quantize(x, "q4_0")
            fused = tc.fuse(lambda x: (np.exp(x) * x).sum(axis=0) + x)
            return [
                lambda: tc.exp(x), lambda: tc.std(x, axis=0), lambda: tc.softmax(x),
                lambda: tc.cumsum(x), lambda: tc.matmul(x, x.T), lambda: tc.cdist(x, x),
                lambda: tc.convolve2d(x, x[:3, :3]), lambda: tc.ascontiguousarray(x.T),
                lambda: tc.linalg.eigvalsh(x.reshape(-1, 4, 4)), lambda: tc.nn.rms_norm(x),
                lambda: tc.nn.rope(heads, 5), lambda: tc.nn.attention(heads, heads, heads),
                lambda: tc.nn.linear(x, weights, activations="int8"), lambda: fused(x),
            ]
"""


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


def _raises(function, *arguments):
    try:
        function(*arguments)
    except (TypeError, ValueError):
        return
    raise AssertionError(f"{function} accepted its arguments")


@pytest.mark.parametrize("count", [10_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_no_growth_in_memory_or_reference_counts(count):
    namespace = {}
    exec("if True:" + CALLS, namespace)
    x, number, out = np.ones((4, 8), np.float32), 2.5, np.empty((4, 8), np.float32)
    viewing = tc.fuse(lambda x: np.asarray(x[1:] * number).sum())
    work = [
        *namespace["calls"](4),
        lambda: tc.add(x, number, out=out),
        lambda: tc.add(x, np.float32(1)),
        lambda: tc.sum(x),
        lambda: tc.minmax(x, axis=0),
        lambda: tc.multiply(x, 1j),
        lambda: tc.add([1, 2], x[0, :2], out=out[0, :2], where=np.ones(2, bool)),
        lambda: viewing(x),
        lambda: _raises(tc.add, x, x.T),
        lambda: _raises(tc.matmul, x, x),
    ]

    def counts():
        gc.collect()
        return [sys.getrefcount(item) for item in (x, out, x.dtype, number, tc.add, tc.sum)]

    def repeat(calls):
        for _ in range(calls // len(work)):
            for call in work:
                call()

    def resident_pages():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1])

    repeat(2000)
    before, pages, blocks = counts(), resident_pages(), sys.getallocatedblocks()
    repeat(count)
    assert counts() == before
    assert sys.getallocatedblocks() - blocks < 200  # one leak in any call would be 400 or more
    assert resident_pages() - pages < 100
