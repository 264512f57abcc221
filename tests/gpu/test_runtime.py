"""Threads, processes, the memory pool and the cache; and a clear error for all that can fail."""

import os
import shutil
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.gpu.emulator.controls import controls
from tests.support.programs import attempt, python
from trueno_cy._cuda import compiler, memory
from trueno_cy._cuda.launch import Kernel
from trueno_cy.gpu import asarray

REFUSALS = """
    import numpy as np, trueno_cy as tc
    assert not tc.gpu.is_available() and "cuda" not in tc.available_backends()
    for ask in (lambda: tc.gpu.asarray([1]), tc.gpu.synchronize, lambda: tc.use_backend("cuda")):
        try:
            ask()
        except tc.BackendUnavailableError as error:
            print(error)
    assert tc.sum(tc.exp(np.zeros(5))) == 5
"""
COPY = "import trueno_cy as tc; print(tc.gpu.asarray([1, 2, 3])[::-1].get())"


def assert_refused(reason, before="", **variables):
    lines = python(before + textwrap.dedent(REFUSALS), **variables).splitlines()
    assert len(lines) == 3 and all(reason in line for line in lines), lines


def quietly(code, **variables):
    """Return the output of a program that must leave nothing on stderr, even as it exits."""
    done = attempt(sys.executable, "-c", textwrap.dedent(code), timeout=120, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_nothing_of_the_gpu_loads_unasked():
    code = """
        import sys, trueno_cy as tc
        tc.sum(tc.exp([1.0])), tc.nn.rope([[1.0, 2.0]], 1)
        print("trueno_cy.gpu" in sys.modules, end=" ")
        print(tc.gpu.kernels.RopeKernel(1, 2).name, "pycuda" in sys.modules)
    """
    assert python(code) == "False rope False"


def test_no_pycuda():
    assert_refused("PyCUDA is not installed", "import sys; sys.modules['pycuda'] = None")


def test_no_driver(gpu, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    assert_refused("cannot load the NVIDIA driver", LD_LIBRARY_PATH=str(tmp_path))


def test_no_device(gpu):
    assert_refused("no usable CUDA device", CUDA_VISIBLE_DEVICES="")


def test_no_nvcc(gpu, tmp_path):
    assert_refused("nvcc", PATH=str(tmp_path))


@pytest.mark.parametrize(("capability", "reason"), [("61", "need 7.0"), ("70", "older CUDA")])
def test_a_card_that_is_too_old(gpu, capability, reason, tmp_path):
    controls()
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho sm_75 sm_90\n")
    nvcc.chmod(0o755)
    assert_refused(reason, EMULATED_CAPABILITY=capability, PATH=str(tmp_path))


def cached_by(code, folder, **variables):
    """Return the one module that a program compiles with the real nvcc, for a driver at rest."""
    controls()
    path = os.pathsep.join(os.environ["PATH"].split(os.pathsep)[1:])
    quietly(code, EMULATED_IDLE="1", TRUENO_CACHE_DIR=str(folder), PATH=path, **variables)
    (stored,) = folder.iterdir()
    return stored.read_bytes()


def test_a_card_that_is_newer_than_nvcc_gets_ptx(gpu, tmp_path):
    assert b".entry copy_uint64_to_uint64" in cached_by(COPY, tmp_path, EMULATED_CAPABILITY="990")


def test_nvccs_variables_cannot_change_a_kernel(gpu, tmp_path):
    code = """
        import os
        from trueno_cy._cuda import compiler
        before = dict(os.environ)
        compiler.load('extern "C" __global__ void f(float *x) { *x = x[1] / x[2] + x[3] * x[4]; }')
        assert os.environ == before
    """
    flags = {
        "NVCC_APPEND_FLAGS": "--use_fast_math -allow-unsupported-compiler --fmad=true",
        "NVCC_PREPEND_FLAGS": "-ftz=true",
        "PTXAS_FLAGS": "-O0",
    }
    for card in ({}, {"EMULATED_CAPABILITY": "990"}):
        plain, flagged = (tmp_path / f"{len(card)}{name}" for name in "ab")
        assert cached_by(code, plain, **card) == cached_by(code, flagged, **card, **flags)


def test_pycudas_cache_is_never_asked(gpu, monkeypatch, tmp_path):
    """Some of its versions warn at each miss."""
    import pycuda.compiler

    caches, compile_plain = [], pycuda.compiler.compile_plain
    monkeypatch.setenv("TRUENO_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        pycuda.compiler, "compile_plain", lambda *a: caches.append(a[4]) or compile_plain(*a)
    )
    compiler.load('extern "C" __global__ void nothing() {}')
    assert caches == [False] and len(list(tmp_path.iterdir())) == 1


def test_ctrl_c_leaves_no_context_pushed(gpu):
    code = """
        import signal, trueno_cy as tc, pycuda.driver
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x = tc.gpu.arange(3)
        x.copy().get()
        for i in range(3000):
            try:
                signal.setitimer(signal.ITIMER_REAL, (1 + i % 97) * 1e-6)
                while True:
                    tc.gpu.synchronize(), x.copy().get()
            except KeyboardInterrupt:
                assert pycuda.driver.Context.get_current() is None
        print(x.get())
    """
    assert quietly(code) == "[0 1 2]"


def test_use_after_fork(gpu):
    code = """
        import os, sys, numpy as np, trueno_cy as tc
        x = tc.gpu.asarray([1, 2, 3])[::-1]
        x.get()
        if os.fork() == 0:
            starts = [lambda: tc.gpu.asarray([1]), lambda: tc.use_backend("cuda")]
            for use in (x.get, x.copy, lambda: x + 1, *starts):
                try:
                    use()
                except tc.BackendUnavailableError as error:
                    print("forked" in str(error))
            del x
            print(tc.gpu.is_available(), tc.sum(np.ones(10**6)))
            sys.exit()
        print(os.wait()[1], x.get())
    """
    assert quietly(code).splitlines() == ["True"] * 5 + ["False 1000000.0", "0 [3 2 1]"]


def test_a_child_that_was_forked_before_the_start_has_the_gpu(gpu):
    code = f"import os, trueno_cy.gpu\nif os.fork(): os.wait()\nelse: {COPY}"
    assert quietly(code) == "[3 2 1]"


def test_the_environment_chooses_cuda(gpu):
    code = "import trueno_cy as tc; print(tc.get_backend(), tc.add([1.0], 2))"
    assert quietly(code, TRUENO_BACKEND="cuda") == "cuda [3.]"


def test_a_thread_may_start_the_gpu_and_end(gpu):
    code = """
        import threading, trueno_cy as tc
        made = []
        thread = threading.Thread(target=lambda: made.append(tc.gpu.asarray([1, 2])[::-1].copy()))
        thread.start(), thread.join()
        print(made[0].get())
    """
    assert quietly(code) == "[2 1]"


def test_many_threads_at_once(gpu):
    def work(n):
        x = asarray(np.full(1000, n, np.float32))
        return [float(tc.sum(x * step + 1)) for step in range(20)]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(16)))
    assert results == [[1000 * (n * step + 1) for step in range(20)] for n in range(16)]


def test_a_compile_error(gpu):
    broken = Kernel(compiler.source_of("copy.cu", ["no_such_type x;"]), "nothing")
    with pytest.raises(tc.GpuError, match=r"(?s)could not compile.*no_such_type"):
        broken.launch(1, 1)
    assert asarray([1, 2])[::-1].get().tolist() == [2, 1]


def test_device_memory_exhausted(gpu):
    x = asarray(np.ones(2**21, np.float32))
    with pytest.raises(tc.GpuError, match=r"out of device memory.* 17,592,186,044,416 ") as caught:
        x[:, None] + x
    assert isinstance(caught.value, MemoryError)
    assert float(tc.sum(x)) == tc.sum(x.get()) == 2**21


def test_the_pool_reuses_memory_and_gives_it_back(gpu):
    x = asarray(np.ones(10_000, np.float32))
    tc.gpu.free_unused_memory()
    before = len(memory.allocations)
    for _ in range(50):
        x[:9000] * 2 + 1
    assert len(memory.allocations) == before + 2
    tc.gpu.free_unused_memory()
    assert len(memory.allocations) == before


def test_the_pool_keeps_little_and_can_fill_the_device(gpu):
    controls()
    code = """
        import trueno_cy as tc
        from tests.gpu.emulator.controls import controls
        for size in range(2**24, 2**31 + 1, 2**24):
            tc.gpu.empty(size, "u1")
        print(controls().used_bytes <= 10 * 2**30, tc.gpu.empty(78 * 2**30, "u1").nbytes >> 30)
    """
    assert quietly(code, EMULATED_IDLE="1", EMULATED_BYTES=str(157 * 2**29)) == "True 78"


def test_large_copies_go_through_pinned_memory(gpu):
    x = np.random.default_rng(0).integers(0, 256, 17 * 2**20 + 1, np.uint8)
    assert np.array_equal(asarray(x).get(), x)
    before = controls().pinned_copies
    asarray(x).get()
    assert controls().pinned_copies == before + 6


def test_the_cache_serves_later_runs_and_survives_races_and_damage(gpu, tmp_path):
    cache, log = tmp_path / "cache", tmp_path / "log"
    logging_nvcc = tmp_path / "nvcc"
    logging_nvcc.write_text(
        f'#!/bin/sh\necho "$1" >> "{log}"\nexec "{shutil.which("nvcc")}" "$@"\n'
    )
    logging_nvcc.chmod(0o755)
    variables = {
        "TRUENO_CACHE_DIR": str(cache),
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
    }

    def compilations(runs=1):
        log.write_text("")
        with ThreadPoolExecutor(runs) as pool:
            assert set(pool.map(lambda _: quietly(COPY, **variables), range(runs))) == {"[3 2 1]"}
        return log.read_text().count("--cubin")

    assert compilations(runs=3) >= 1
    (stored,) = cache.iterdir()
    assert compilations() == 0
    stored.write_bytes(stored.read_bytes()[:-100])
    assert [compilations(), compilations()] == [1, 0]


def test_a_cache_that_cannot_be_written(gpu):
    assert quietly(COPY, TRUENO_CACHE_DIR=str(Path(__file__, "cache"))) == "[3 2 1]"


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda device, host: tc.add(device, host), "x2"),
        (lambda device, host: host + device, "x1"),
        (lambda device, host: device * list(host), "x2"),
        (lambda device, host: tc.exp(device, out=host), "out"),
        (lambda device, host: tc.exp(host, out=device), "x"),
        (lambda device, host: tc.where(host > 0, device, 0), "condition"),
        (lambda device, host: tc.clip(host, device, 9), "a"),
        (lambda device, host: tc.dot(host, device), "a"),
        (lambda device, host: tc.softmax(device, out=host), "out"),
        (lambda device, host: tc.cumsum(host, out=device), "a"),
        (lambda device, host: tc.logsumexp(device, b=host), "b"),
        (lambda device, host: tnp.add(device, host), "x2"),
    ],
)
def test_mixed_host_and_device_arguments(gpu, call, name):
    host = np.ones(3)
    device = asarray(host)
    with pytest.raises(tc.DeviceArgumentError, match=f"on the device, but {name} is on the host"):
        call(device, host)
    assert host.tolist() == device.get().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tc.tanh(x * 1j),
        lambda x: x.astype(np.int8) < x.astype(np.uint64),
        lambda x: tc.add(x, x, where=x > 0),
        lambda x: tc.subtract.reduce(x),
        lambda x: tc.sum(x, initial=1),
        lambda x: tc.linalg.norm(x, 3),
        lambda x: tc.where(x),
        lambda x: np.gcd(x, x),
        lambda x: np.sort(x),
        lambda x: np.trace(x),
        lambda x: tnp.sum(x, initial=1),
    ],
)
def test_a_call_with_no_gpu_kernel(gpu, call):
    with pytest.raises(tc.DeviceArgumentError, match="no GPU kernel"):
        call(asarray(np.ones(3)))


def test_on_the_cuda_backend_only_the_drop_in_falls_back(gpu):
    with tc.use_backend("cuda"):
        assert tnp.tanh(0j) == 0
        with pytest.raises(tc.DeviceArgumentError, match=r"no GPU kernel.*complex128"):
            tc.tanh(0j)
