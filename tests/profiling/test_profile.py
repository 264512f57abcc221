"""`tc.profile`: what it records of each call, and how blocks nest."""

import inspect
import json
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.support.programs import python
from trueno_cy._dispatch import dispatcher
from trueno_cy._ops.elementwise.table import OPS
from trueno_cy._runtime import tiles
from trueno_cy.profiling import BrickProfiler, TileLevel, time_brick

pytestmark = pytest.mark.usefixtures("known_limits")

X = np.linspace(1, 2, 600, dtype=np.float32).reshape(20, 30)
D = X.astype(np.float64)


def counts(profiler):
    return {name: stats.count for name, stats in profiler.all_stats().items()}


def notes(profiler, kind, *fields):
    return [tuple(note[f] for f in fields) for note in json.loads(profiler.to_json())[kind]]


def test_every_call_counts_under_its_name_until_the_block_ends():
    with tc.profile() as profiler:
        result = tc.sum(tc.add(X, X))
        tc.add(X, 1), tc.linalg.norm(X), tc.integer.clz(np.int32(1)), tnp.add(X, X), tnp.std(X)
        tc.gelu(X), tc.gelu(X, "tanh"), tc.clip(X, 0, 1), tc.where(X > 1, X, 0), tc.elu(X)
    tc.exp(X)
    assert isinstance(profiler, BrickProfiler)
    assert result == pytest.approx(1800)
    once = dict.fromkeys(["sum", "norm", "clz", "std", "clip", "where", "elu"], 1)
    assert counts(profiler) == {"add": 3, "gelu": 2, **once}
    assert dispatcher.get_observer() is None


def test_a_call_that_makes_others_counts_once():
    with tc.profile() as profiler:
        tc.logsumexp(X, b=X), tnp.clip(X, 0, 1), tc.exp(pd.Series([1.0]))
    assert counts(profiler) == {"logsumexp": 1, "clip": 1, "exp": 1}


def test_clip_and_where_keep_their_names_whatever_they_call():
    with tc.profile() as profiler:
        tc.clip(X, None, 1), tc.clip(X, min=0), tc.where(X > 1, np.ma.masked_less(X, 1.5), 0)
    assert counts(profiler) == {"clip": 2, "where": 1}


def test_the_time_is_that_of_the_call():
    class Slow:
        def __array__(self, dtype=None, copy=None):
            time.sleep(0.005)
            return X

    with tc.profile() as profiler:
        began = time.monotonic_ns()
        tc.exp(Slow()), tc.exp(X)
        spent = time.monotonic_ns() - began
    stats = profiler.stats("exp")
    assert 5e6 <= stats.max_ns < stats.total_ns == stats.min_ns + stats.max_ns <= spent


@pytest.mark.parametrize(
    ("call", "elements", "nbytes", "flops"),
    [
        ("add(X, X)", 600, 7200, 600),
        ("add(X, X[0])", 600, 4920, 600),
        ("add(X, np.broadcast_to(X[0], X.shape))", 600, 4920, 600),
        ("add(X, 1, out=X.copy())", 600, 4800, 600),
        ("add(X, 1, X.copy())", 600, 4800, 600),
        ("add([[1, 2], [3, 4]], 1)", 4, 64, 4),
        ("less(D, D)", 600, 10200, 600),
        ("fma(X, X, X)", 600, 9600, 1200),
        ("power(X, 2)", 600, 4800, 1200),
        ("sum(X)", 600, 2404, 600),
        ("sum(a=X, axis=0)", 600, 2520, 600),
        ("sum(X, (0, 1))", 600, 2404, 600),
        ("minmax(D, 1)", 600, 5120, 1200),
        ("dot(X[0], X[1])", 30, 244, 60),
        ("dot(X, X.T)", 400, 6400, 24000),
        ("matmul(X, X.T)", 400, 6400, 24000),
        ("matmul(X.reshape(4, 5, 30), X[0])", 20, 2600, 1200),
        ("outer(X[0], X[1])", 900, 3840, 900),
        ("cov(D)", 600, 8000, 24000),
        ("corrcoef(D, rowvar=False)", 900, 12000, 36000),
        ("convolve2d(X, X[:3, :3], 'valid')", 600, 4452, 2 * 18 * 28 * 9),
        ("cdist(X, X[:5])", 600, 3400, 3 * 100 * 30),
        ("linalg.eigh(np.ones((5, 3, 3)))", 45, 840, 5 * 9 * 27),
        ("ascontiguousarray(X.T)", 600, 4800, 0),
        ("ascontiguousarray(X)", 600, 0, 0),
        ("nn.rope(X.reshape(4, 5, 30), 7)", 600, 4800, 1800),
        ("exp(X[:0])", 0, 0, 0),
        ("exp([[], []])", 0, 0, 0),
        ("exp(da.ones(10**9))", 10**9, 0, 0),
    ],
)
def test_elements_bytes_and_flops(call, elements, nbytes, flops):
    with tc.profile() as profiler:
        for _ in range(3):
            eval(f"tc.{call}", {"tc": tc, "np": np, "da": da, "X": X, "D": D})
    stats = profiler.stats(call.partition("(")[0].rpartition(".")[2])
    totals = stats.count, stats.total_elements, stats.total_bytes, stats.total_flops
    assert totals == (3, 3 * elements, 3 * nbytes, 3 * flops)


def test_calls_that_differ_only_in_shape_dtype_or_exponent_get_their_own_figures():
    def totals(*arguments):
        with tc.profile() as profiler:
            for pair in arguments:
                tc.power(*pair)
        stats = profiler.stats("power")
        return np.array([stats.total_elements, stats.total_bytes, stats.total_flops])

    pairs = [(X, 2), (X[:3], 2), (D, 2), (X, 2.1), (X, X), (X, X[0]), ([1.0], 2), ([[1.0] * 3], 2)]
    assert np.array_equal(totals(*pairs), sum(map(totals, pairs)))
    assert totals((X, 2.1))[2] > 10 * totals((X, 2))[2]


def test_every_dear_operation_has_its_flops():
    dear = [op.name for op in OPS.values() if op.cost > 0.2 and op.home != "integer"]
    assert [name for name in dear if OPS[name].flops == (1, 1)] == []


def test_a_call_that_fails_is_not_recorded_and_the_next_is():
    with pytest.raises(KeyError), tc.profile() as profiler:
        with pytest.raises(tc.ShapeError):
            tc.add(X, X.T)
        tc.exp(X)
        raise KeyError
    assert counts(profiler) == {"exp": 1}
    assert dispatcher.get_observer() is None


def test_the_switch_and_reset_apply_to_calls():
    with tc.profile() as profiler:
        tc.add(X, D), tc.sin(X)
        profiler.reset()
        profiler.disable()
        tc.exp(X), tc.exp(1j)
        profiler.enable()
        with time_brick(profiler, "step", 1):
            tc.sin(X)
    assert counts(profiler) == {"sin": 1, "step": 1}
    assert notes(profiler, "fallbacks") == notes(profiler, "conversions") == []


def test_fallbacks_are_listed_with_their_lines():
    line = inspect.currentframe().f_lineno
    with tc.profile() as profiler:
        for _ in range(2):
            tc.arctan(X * 1j)
        tnp.fmax.reduce(X)
        tc.nonzero(X.astype(object))
    assert notes(profiler, "fallbacks", "name", "detail", "count", "filename", "lineno") == [
        ("arctan", "no kernel for complex64", 2, __file__, line + 3),
        ("fmax", "the reduce method", 1, __file__, line + 4),
        ("nonzero", "no kernel for object", 1, __file__, line + 5),
    ]
    assert notes(profiler, "fallbacks", "source")[0] == ("tc.arctan(X * 1j)",)
    assert set(notes(profiler, "bricks", "device")) == {("numpy",)}
    assert notes(profiler, "conversions") == []


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: tc.add(X, D), ["float32 to float64"]),
        (lambda: tc.less(X, D), ["float32 to float64"]),
        (lambda: tnp.sqrt(np.arange(3)), ["int64 to float64"]),
        (lambda: tc.gelu(X.astype(">f4")), [">f4 to float32"]),
        (lambda: tc.exp([1.0]), ["list to float64"]),
        (lambda: tc.exp(X, out=D.copy()), ["float32 to float64 for the result"]),
        (lambda: tc.exp(X, dtype=np.float64), ["float32 to float64"]),
        (lambda: tc.sum(X, dtype=np.float64), ["float32 to float64"]),
        (lambda: tc.mean(np.arange(3)), ["int64 to float64"]),
        (lambda: (tc.add(X, 1), tc.add(X, np.float32(1)), tc.where(X > 0, X, X)), []),
        (lambda: (tc.argmax(X), tc.less(X, X), tc.sum(X, (0, 1)), tc.softmax(X)), []),
        (lambda: tc.matmul(X, D.T), ["float32 to float64"]),
        (lambda: (tc.nn.rope(X[:, None], np.arange(20)), tc.cdist(X, X), tc.cumsum(X)), []),
    ],
)
def test_conversions_are_listed_with_their_lines(call, expected):
    with tc.profile() as profiler:
        call(), call()
    line = call.__code__.co_firstlineno
    found = notes(profiler, "conversions", "detail", "count", "filename", "lineno")
    assert found == [(detail, 2, __file__, line) for detail in expected]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("step", [1, 2])
def test_the_executor_reports_ranges_tasks_and_vectors_as_tiles(threads, count, step):
    x = np.ones(step * 300_001, np.float32)[::step]
    with threads(count), tc.profile() as profiler:
        tc.fma(x, x, x)
        profiler.enable_tile_profiling()
        profiler.disable()
        tc.fma(x, x, x)
    tc.fma(x, x, x)
    macro, midi, micro = levels = [profiler.tile_stats(level) for level in TileLevel]
    assert [(s.total_elements, s.total_flops) for s in levels] == [(300_001, 600_002)] * 3
    assert 1 <= macro.count <= count <= midi.count < micro.count
    assert 0 < micro.total_ns <= midi.total_ns == macro.total_ns
    assert all(s.min_ns <= s.total_ns / s.count <= s.max_ns for s in levels)
    assert [totals[0] for totals in tiles.collect()] == [0, 0, 0]


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_reductions_report_tiles(threads, axis):
    with threads(2), tc.profile(tiles=True) as profiler:
        tc.sum(np.ones((701, 503)), axis)
    for level in (TileLevel.MACRO, TileLevel.MIDI):
        assert profiler.tile_stats(level).total_elements == 701 * 503


def test_matmul_reports_every_level():
    with tc.profile(tiles=True) as profiler:
        tc.matmul(np.ones((200, 300)), np.ones((300, 100)))
    flops = [profiler.tile_stats(level).total_flops for level in TileLevel]
    assert flops == [profiler.stats("matmul").total_flops] * 3


def test_blocks_nest_and_work_with_traces():
    with tc.profile(tiles=True) as outer, tc.trace() as whole:
        tc.exp(X)
        with tc.trace() as part, tc.profile(tiles=True) as inner:
            tc.sin(X)
        tc.cos(X)
    assert counts(outer) == {"exp": 1, "sin": 1, "cos": 1}
    assert counts(inner) == {"sin": 1}
    assert [p.tile_stats(TileLevel.MACRO).total_elements for p in (outer, inner)] == [1800, 600]
    assert [[call.name for call in t] for t in (whole, part)] == [["exp", "sin", "cos"], ["sin"]]


def test_blocks_may_close_in_any_order():
    blocks = tc.profile(), tc.profile()
    first, second = (block.__enter__() for block in blocks)
    for block in blocks:
        tc.exp(X)
        block.__exit__(None, None, None)
    assert (counts(first), counts(second)) == ({"exp": 1}, {"exp": 2})
    assert dispatcher.get_observer() is None


@pytest.mark.usefixtures("eager_switching")
def test_the_main_thread_sees_all_and_workers_side_by_side_see_their_own():
    everyone = threading.Barrier(4, timeout=60)
    x = np.ones(20_000)

    def work(size):
        with tc.profile() as profiler, tc.trace() as trace:
            everyone.wait()
            for _ in range(100):
                tc.exp(x[:size])
            everyone.wait()
        return profiler.total_tokens(), len(trace)

    sizes = [1, 10, 10_000, 20_000]
    with tc.profile() as outer, tc.trace() as trace, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, sizes)) == [(100 * size, 100) for size in sizes]
    assert (outer.total_tokens(), len(trace)) == (100 * sum(sizes), 400)
    assert dispatcher.get_observer() is None


def memory_held_after(work):
    tracemalloc.start()
    try:
        with tc.profile() as profiler:
            work()
        return profiler, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_memory_is_bounded():
    x = X[0]
    profiler, held = memory_held_after(lambda: all(tc.sum(x) for _ in range(150_000)))
    assert profiler.stats("sum").count == 150_000
    assert held < 3 * 2**20


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_bounded_over_ten_million_calls():
    code = """
        import numpy as np, trueno_cy as tc
        x, pages = np.ones(16), []
        with tc.profile() as profiler:
            for calls in (10**5, 10**7 - 10**5):
                for _ in range(calls):
                    tc.sum(x)
                pages.append(int(open("/proc/self/statm").read().split()[1]))
        print(profiler.stats("sum").count, pages[1] - pages[0] < 100)
    """
    assert python(code) == "10000000 True"


@pytest.mark.slow
def test_memory_is_bounded_when_every_shape_or_reason_is_new():
    x = np.ones(13_000, np.float32)

    def work():
        for size in range(1, x.size):
            tc.negative(x[:size])
        for number in range(1500):
            dispatcher.get_observer().fallback("add", f"reason {number}")

    profiler, held = memory_held_after(work)
    assert profiler.total_tokens() == x.size * (x.size - 1) // 2
    assert held < 1.8 * 2**20
    assert "500 more fallbacks" in profiler.summary()


def test_the_order_of_keywords_does_not_change_the_flops():
    x, weight = np.ones((3, 8), "f4"), np.ones((5, 8), "f4")
    with tc.profile() as profiler:
        tc.nn.linear(bias=weight[:, 0], weight=weight, x=x)
    assert profiler.stats("linear").total_flops == 2 * 3 * 5 * 8


def test_a_fork_while_another_thread_records():
    code = """
        import os, signal, threading, time, warnings, trueno_cy as tc
        from trueno_cy.profiling._lock import lock
        warnings.simplefilter("ignore")
        def record():
            with lock:
                inside.set()
                time.sleep(0.05)
        with tc.trace() as trace:
            inside = threading.Event()
            threading.Thread(target=record).start()
            inside.wait()
            if os.fork() == 0:
                signal.alarm(60)
                tc.exp(1.0)
                os._exit(len(trace))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert python(code) == "1"
