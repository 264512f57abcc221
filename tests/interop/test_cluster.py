"""A real cluster of two worker processes, on loopback."""

import os
import re
import signal
import sys
import time
from unittest import mock

import dask.array as da
import numpy as np
import psutil
import pytest

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.programs import posix, run
from trueno_cy._interop.dask.tasks import Task

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

X = (100 + np.random.default_rng(0).standard_normal((400, 96))).astype("f4")
LAZY = da.from_array(X, (100, 40))


@tc.fuse
def surprise(x):
    return np.log1p((x - x.max(0)) ** 2) + tc.gelu(x - 100)


@pytest.fixture(scope="module")
def environment():
    """A cluster sets the workers' thread limits in this process's variables too."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory, environment):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("workers")),
        env={"TRUENO_NUM_THREADS": "4"},  # which the tasks must not all take
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_results_agree_with_those_in_memory(client):
    packed = tc.quant.quantize(X[:8] - 100, "q4_0")
    to_the_bit = [
        tc.exp,
        surprise,
        lambda x: tc.argmax(x),
        lambda x: tc.nn.layer_norm(x, X[0]),
        lambda x: tc.nn.linear(x, packed),
        lambda x: tc.cdist(x, x[:50]),
        lambda x: tc.convolve2d(x, X[:3, :4], "same", "symm"),
    ]
    close = [tc.std, tc.linalg.norm, tc.softmax, tc.cumsum, lambda x: tc.matmul(x.T, x)]
    results = client.compute([f(LAZY) for f in to_the_bit + close], sync=True)
    for f, got in zip(to_the_bit + close, results, strict=True):
        if f in close:
            np.testing.assert_allclose(got, f(X), 32 * np.finfo("f4").eps, strict=True)
        else:
            assert_same_bits(got, f(X))


def test_functions_travel_to_the_workers(client):
    local = tc.fuse(lambda x: tc.sigmoid(x - 100) * 2)
    for f in (tc.log, tc.nanstd, surprise, local):
        assert_same_bits(client.submit(f, X).result(), f(X))


def test_it_listens_on_loopback_alone(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [s for p in processes for s in p.net_connections() if s.status == "LISTEN"]
    assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}


def test_a_task_takes_one_thread(client):
    assert client.submit(Task("count", tc.get_num_threads)).result() == 1


def hold_up(chunk, folder):
    """Tell the test who has a chunk in hand, and wait for its word."""
    (folder / f"{os.getpid()}.pid").touch()
    deadline = time.monotonic() + 60
    while not (folder / "go").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return chunk


@posix
def test_a_killed_worker_costs_nothing_but_time(client, tmp_path):
    workers = set(client.run(os.getpid).values())
    stored = client.persist(surprise(LAZY))
    expected = client.compute(tc.zscore(stored), sync=True)

    future = client.compute(tc.zscore(stored.map_blocks(hold_up, tmp_path, meta=stored._meta)))
    deadline = time.monotonic() + 60
    while not (busy := list(tmp_path.glob("*.pid"))):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    victim = int(busy[0].stem)
    assert victim in workers and not future.done()
    os.kill(victim, signal.SIGKILL)  # with a task half done, and stored chunks
    (tmp_path / "go").touch()

    assert_same_bits(future.result(timeout=60), expected)
    client.wait_for_workers(2, timeout=60)
    assert victim not in client.run(os.getpid).values()


def test_the_example_reads_more_than_a_worker_can_hold():
    output = run(sys.executable, "examples/out_of_core.py", "--file-mib=320", "--worker-mib=256")
    assert "The file has 320 MiB" in output and "counts are exact" in output
    assert int(re.search(r"at most (\d+) MiB", output)[1]) < 256
