"""Choosing a backend."""

import asyncio
import platform
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.backends import to_be_built
from tests.support.programs import attempt, python

MISSING = [backend for backend in tc.Backend if backend not in tc.available_backends()]


def test_backends_are_strings():
    assert [*tc.Backend] == ["scalar", "sse2", "avx2", "avx512", "neon", "cuda"]


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="x86 Linux")
def test_detection_agrees_with_the_operating_system():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx2": {"avx2", "fma"}, "avx512": {"avx512f", "avx512dq", "avx512bw", "avx512vl"}}
    expected = to_be_built(["sse2", *(name for name in needs if needs[name] <= flags)])
    assert tc.available_backends() == expected + ["cuda"] * tc.gpu.is_available()
    assert python("import trueno_cy as tc; print(tc.get_backend())") == expected[-1]


def test_use_backend_nests_and_restores_after_an_error():
    before = tc.get_backend()
    with pytest.raises(KeyError), tc.use_backend("scalar") as chosen:
        assert chosen is tc.get_backend() is tc.Backend.SCALAR
        with tc.use_backend(before):
            assert tc.get_backend() is before
        assert tc.get_backend() is tc.Backend.SCALAR
        raise KeyError
    assert tc.get_backend() is before


@pytest.mark.skipif("sse2" not in tc.available_backends(), reason="needs a backend with other bits")
def test_the_chosen_backend_is_the_one_that_runs():
    # Only a fused multiply-add keeps the last term of this square.
    x, y = np.array([1, 1 + 2.0**-30]), np.array([-1 - 2.0**-29, 1 + 2.0**-30])
    with tc.use_backend("scalar"):
        assert tc.dot(x, y) == 2.0**-60
    with tc.use_backend("sse2"):
        assert tc.dot(x, y) == 0


def test_the_choice_is_per_thread():
    default, entered, seen = tc.get_backend(), threading.Event(), []
    thread = threading.Thread(target=lambda: (entered.wait(), seen.append(tc.get_backend())))
    thread.start()
    with tc.use_backend("scalar"):
        entered.set()
        thread.join()
    assert seen == [default]


def test_the_choice_is_per_task():
    async def choose(name):
        with tc.use_backend(name):
            await asyncio.sleep(0)
            return tc.get_backend()

    async def all_at_once():
        return await asyncio.gather(*map(choose, tc.available_backends()))

    assert asyncio.run(all_at_once()) == tc.available_backends()


@pytest.mark.parametrize("name", MISSING)
def test_a_missing_backend_raises(name):
    with pytest.raises(tc.BackendUnavailableError, match=f"{name}.*scalar"):
        tc.use_backend(name)


def test_a_wrong_name_raises():
    with pytest.raises(tc.InvalidInputError, match=r"avx2.*'avx3'"):
        tc.use_backend("avx3")
    with pytest.raises(TypeError, match="NoneType"):
        tc.use_backend(None)


def test_the_environment_sets_the_default():
    code = "import trueno_cy as tc; print(tc.get_backend())"
    assert python(code, TRUENO_BACKEND="scalar") == "scalar"
    for name, error in [(MISSING[0], "BackendUnavailableError"), ("fast", "InvalidInputError")]:
        done = attempt(sys.executable, "-c", code, TRUENO_BACKEND=name)
        assert f"{error}: TRUENO_BACKEND" in done.stderr


def test_error_classes():
    for error in (tc.ShapeError, tc.InvalidInputError):
        assert issubclass(error, tc.TruenoError) and issubclass(error, ValueError)
    for error in (tc.BackendUnavailableError, tc.GpuError):
        assert issubclass(error, tc.TruenoError) and issubclass(error, RuntimeError)
