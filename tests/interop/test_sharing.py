"""Other libraries' memory, thread limits and OpenMP runtimes."""

import array
import importlib.util
import mmap
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trueno_cy as tc
from tests.interop.watching import kernels
from tests.support.bits import assert_same_bits
from tests.support.programs import python
from trueno_cy._runtime.threads import HAS_OPENMP

X = np.random.default_rng(0).uniform(1, 2, 2**20).astype("f4")
threaded = pytest.mark.skipif(not HAS_OPENMP, reason="built without OpenMP")


def mapped(folder):
    X.tofile(folder / "x")
    return np.memmap(folder / "x", "f4", "r")


def anonymous_map(folder):
    memory = mmap.mmap(-1, X.nbytes)
    memory.write(X.data)
    return memoryview(memory).cast("f")


def tensor(folder):
    return pytest.importorskip("torch").from_numpy(X.copy())


def strided_tensor(folder):
    return pytest.importorskip("torch").from_numpy(np.repeat(X, 2))[::2]


SOURCES = [
    mapped,
    anonymous_map,
    pytest.param(lambda folder: array.array("f", X.tobytes()), id="array"),
    pytest.param(lambda folder: memoryview(X.tobytes()).cast("f"), id="bytes"),
    pytest.param(tensor, marks=pytest.mark.slow),
    pytest.param(strided_tensor, marks=pytest.mark.slow),
]
CALLS = {
    "exp": tc.exp,
    "add": lambda x: tc.add(x, x),
    "clip": lambda x: tc.clip(x, 1.2, 1.5),
    "where": lambda x: tc.where(True, x, x),
    "sum": tc.sum,
    "std": tc.std,
    "argmax": tc.argmax,
    "minmax": lambda x: tc.minmax(x)[1],
    "cumsum": tc.cumsum,
    "norm": tc.linalg.norm,
    "dot": lambda x: tc.dot(x, x),
    "matmul": lambda x: tc.matmul(x, x),
    "softmax": tc.softmax,
    "rms_norm": tc.nn.rms_norm,
}


def check_without_copy(call, source):
    """NumPy reports its allocations to tracemalloc, so a copy would show."""
    expected = call(X)
    with kernels() as seen:
        call(source)
    tracemalloc.start()
    try:
        got = call(source)
        extra = tracemalloc.get_traced_memory()[1] - expected.nbytes
    finally:
        tracemalloc.stop()
    assert extra < X.nbytes / 4 and not seen.fallbacks
    assert_same_bits(np.asarray(got), np.asarray(expected))


@pytest.mark.parametrize("make", SOURCES)
@pytest.mark.parametrize("name", CALLS)
def test_memory_comes_in_without_a_copy(name, make, tmp_path):
    check_without_copy(CALLS[name], make(tmp_path))


@pytest.mark.slow
def test_tensors_come_back_where_numpy_gives_them_back():
    torch = pytest.importorskip("torch")
    x = torch.ones(3, 3)
    assert {type(y) for y in (tc.exp(x), tc.matmul(x, x), tc.cumsum(x))} == {torch.Tensor}
    assert {type(y) for y in (tc.sum(x, 0), tc.softmax(x), tc.dot(x, x))} == {np.ndarray}
    with pytest.raises(RuntimeError, match="detach"):
        tc.sum(x.requires_grad_())


@pytest.mark.slow
def test_tensors_with_an_out():
    torch = pytest.importorskip("torch")
    x, out = torch.ones(3, 3), np.empty(3, "f4")
    with kernels() as seen:
        assert tc.sum(x, 0, out=out) is out and out.tolist() == [3, 3, 3]
        assert tc.matmul(x, x[0] * 2, out=out) is out and out.tolist() == [6, 6, 6]
        assert tc.cumsum(x[0], 0, None, out) is out and out.tolist() == [1, 2, 3]
    assert not seen.fallbacks
    with pytest.raises(TypeError, match="out must be an ndarray, got Tensor"):
        tc.sum(x, 0, out=torch.empty(3))


@pytest.mark.parametrize("wrap", [pd.Series, xr.DataArray])
def test_labelled_values_are_not_copied(wrap):
    for call in (CALLS["exp"], CALLS["add"], tc.fuse(lambda x: np.exp(x) * x + 1)):
        check_without_copy(call, wrap(X))


def test_a_copy_would_be_noticed():
    with pytest.raises(AssertionError):
        check_without_copy(lambda x: tc.sum(np.array(x)), X)


def test_importing_loads_no_other_array_library():
    code = """
        import sys, numpy as np, trueno_cy as tc
        tc.fuse(lambda x: tc.clip(x, 0, 1).sum())(np.ones(3)), tc.sum([1.0])
        print(sorted({"dask", "pandas", "xarray", "torch", "scipy"} & sys.modules.keys()))
    """
    assert python(code) == "[]"


@threaded
def test_threadpoolctl_limits_the_threads_that_start():
    code = """
        import os, numpy as np, psutil, threadpoolctl, trueno_cy as tc
        tc._runtime.threads.force_parallel(True)  # or a busy machine could make it back off to one
        x, count = np.ones(2_000_000), psutil.Process().num_threads
        before = count()
        for limit in (1, 3, None):
            with threadpoolctl.threadpool_limits(limit, user_api="openmp"):
                tc.sin(x)
                print(tc.get_num_threads(), count() - before + 1)
    """
    assert python(code, OMP_NUM_THREADS="5").split() == ["1", "1", "3", "3", "5", "5"]


@threaded
@pytest.mark.slow
def test_joblib_limits_its_workers():
    pytest.importorskip("joblib")
    code = """
        import joblib, trueno_cy as tc
        def counts():
            return set(joblib.Parallel(2)(joblib.delayed(tc.get_num_threads)() for _ in range(4)))
        print(counts() == {max(joblib.cpu_count() // 2, 1)})
        with joblib.parallel_config("loky", inner_max_num_threads=3):
            print(counts())
    """
    assert python(code).split() == ["True", "{3}"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "order", ["trueno_cy, scipy.linalg, torch", "torch, scipy.linalg, trueno_cy"]
)
def test_beside_torch_and_scipy(order):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    code = f"""
        import {order}
        import os, numpy as np
        tc, threads = trueno_cy, torch.get_num_threads()
        x = np.random.default_rng(0).standard_normal((400, 400))
        for _ in range(3):
            theirs = torch.tanh(torch.from_numpy(x) @ torch.from_numpy(x)).numpy()
            assert np.allclose(tc.tanh(tc.matmul(x, x)), theirs)
            assert np.allclose(tc.matmul(x, scipy.linalg.inv(x)), np.eye(400))
        assert torch.get_num_threads() == threads
        assert tc.multiply(np.float32(1e-40), 2) > 0 and np.float32(1e-40) * 2 > 0
        if os.fork() == 0:
            os._exit(int(not np.allclose(tc.matmul(x, x), x @ x)))
        print(os.wait()[1], tc.get_num_threads())
    """
    alone = python("import trueno_cy as tc; print(tc.get_num_threads())")
    assert python(code).split() == ["0", alone]
