"""Profiles and traces of work on the GPU."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.programs import missing, python
from trueno_cy._cuda import compiler, driver, timing
from trueno_cy._cuda import launch as _kernel
from trueno_cy.profiling import (
    BrickProfiler,
    SyncMode,
    TileLevel,
    fnv1a_f32_checksum,
    time_brick,
)

pytestmark = pytest.mark.usefixtures("gpu")

X = np.linspace(-3, 3, 3000, dtype=np.float32).reshape(30, 100)
HOUR = 3600 * 10**9


@pytest.fixture
def x():
    return tc.gpu.asarray(X)


@pytest.fixture
def reads(monkeypatch):
    """Make each pair of events an hour apart, which no launch takes, and list their readings."""
    spans, read = [], timing.Span.ns
    monkeypatch.setattr(timing.Span, "ns", lambda span: spans.append(read(span)) or HOUR)
    return spans


@pytest.mark.parametrize("mode", SyncMode)
def test_calls_bricks_and_tiles_take_their_time_from_events(x, reads, mode):
    with tc.profile(tiles=True, sync_mode=mode) as profiler:
        tile = profiler.start_tile(TileLevel.MACRO, 0, 0)
        with time_brick(profiler, "step", 1):
            tc.exp(x)
        profiler.stop_tile(tile, 1, 1)
        with time_brick(profiler, "host", 1):
            tc.sin(X)
    assert len(reads) == (3 if mode is SyncMode.IMMEDIATE else 0)
    times = {name: stats.total_ns for name, stats in profiler.all_stats().items()}
    assert times["exp"] == times["step"] == profiler.tile_stats(TileLevel.MACRO).max_ns == HOUR
    assert times["sin"] <= times["host"] < HOUR
    assert 0 < reads[0] <= reads[1] <= reads[2]
    exp = profiler.stats("exp")
    assert (exp.count, exp.total_elements, exp.total_bytes) == (1, 3000, 24_000)


def test_immediate_waits_at_every_stop(monkeypatch):
    waits, profiler = [], BrickProfiler.enabled()
    monkeypatch.setattr(driver, "synchronize", lambda: waits.append(profiler.sync_mode()))
    for mode in SyncMode:
        profiler.set_sync_mode(mode)
        profiler.stop(profiler.start("step"), 1)
    assert waits == [SyncMode.IMMEDIATE]


def test_compiling_is_not_timed(x, monkeypatch):
    load, launch = compiler.load, _kernel.Kernel.launch

    def launch_anew(kernel, *arguments, **keywords):
        launch(_kernel.Kernel(kernel.source, kernel.name), *arguments, **keywords)

    monkeypatch.setattr(compiler, "load", lambda source: time.sleep(0.2) or load(source))
    monkeypatch.setattr(_kernel.Kernel, "launch", launch_anew)
    with tc.profile() as profiler:
        tc.exp(x)
    assert 0 < profiler.total_ns() < profiler.elapsed_ns() - 2 * 10**8


def test_a_brick_that_starts_the_gpu_waits_for_it():
    code = """
        import numpy as np, trueno_cy as tc
        profiler = tc.profiling.BrickProfiler.enabled()
        with tc.profiling.time_brick(profiler, "step", 1):
            tc.exp(tc.gpu.asarray(np.ones(4, np.float32)))
        print(profiler.summary())
    """
    assert "step (GPU)" in python(code)


def test_events_are_reused_and_any_thread_may_read_them(x):
    before = len(driver.immortal)
    with tc.profile() as outer, tc.profile() as inner, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda row: tc.exp(row) is None, [x[0, :1]] * 2500))
    assert len(driver.immortal) - before < 2100
    assert outer.stats("exp").count == 2500
    assert outer.stats("exp") == inner.stats("exp")


def test_the_report_has_transfers_and_the_gpus_own_limits(tmp_path):
    with tc.profile() as profiler, tc.trace(keep=True):
        on_device = tc.gpu.asarray(X)
        result = tc.exp(on_device[:10])
        result.get()
    report = json.loads(profiler.to_json())
    assert [
        (t["name"], t["count"], t["total_bytes"], t["source"]) for t in report["transfers"]
    ] == [
        ("to_device", 1, 12_000, "on_device = tc.gpu.asarray(X)"),
        ("to_host", 1, 4000, "result.get()"),
    ]
    (limits,) = report["limits"].values()
    assert list(report["limits"]) == ["gpu"]
    assert min(limits["gflops"]["float32"], *limits["gb_per_s"].values()) > 0
    assert all(text in profiler.summary() for text in ("exp (GPU)", "to_host", "GPU limits"))
    profiler.write_chrome_trace(tmp_path / "timeline")
    (event,) = json.loads((tmp_path / "timeline").read_text())["traceEvents"]
    assert (event["args"]["device"], event["dur"]) == ("gpu", profiler.total_ns() / 1000)


def test_the_roofline_names_the_gpus_kernels():
    if not find_spec("matplotlib"):  # too large for the wheels of a machine with no network
        missing("matplotlib")
    with tc.profile() as profiler:
        tc.exp(tc.gpu.asarray(X))
    assert "exp (GPU)" in [text.get_text() for text in profiler.plot_roofline().axes[0].texts]


def traced(x):
    with tc.trace(keep=True) as trace:
        y = tc.exp(x.T)
        tc.sum(tc.add(y, y), axis=0)
    return trace


def test_the_cpu_and_cuda_do_not_diverge(x):
    with tc.use_backend("scalar"):
        reference = traced(X)
    with tc.use_backend("cuda"):
        uploaded = traced(X)
    assert len(reference) == 3
    assert traced(x).find_divergence(reference) is uploaded.find_divergence(reference) is None
    x[29, 98] = 0
    assert traced(x).find_divergence(reference).index == (98, 29)


def test_a_checksum_downloads_only_what_it_covers(x):
    with tc.profile() as profiler:
        assert fnv1a_f32_checksum(x.T) == fnv1a_f32_checksum(X.T)
    assert [t["total_bytes"] for t in json.loads(profiler.to_json())["transfers"]] == [256]


def test_a_vector_on_cuda():
    with tc.profile() as profiler:
        v = tc.Vector([1, 2], "cuda") + 1
    assert (v.tolist(), v.backend) == ([2, 3], "cuda")
    assert "add (GPU)" in profiler.summary()
