"""These tests need a GPU, real or emulated: `make test-gpu` provides one."""

import os

import pytest

import trueno_cy as tc
from tests.support.programs import require
from trueno_cy._cuda import driver, launch, plans


@pytest.fixture(scope="session")
def gpu():
    """Skip the test unless there is a GPU."""
    try:
        tc.gpu.synchronize()
    except tc.BackendUnavailableError as error:
        if os.environ.get("TRUENO_TESTS_NEED_GPU"):
            raise
        require("nvcc")
        pytest.skip(f"no GPU, and `make test-gpu` emulates one: {error}")


@pytest.fixture
def launched(monkeypatch):
    """A list of the kernels that are launched, but for those from plans that the test has made."""
    plans.forget()
    kernels, original = [], launch.Kernel.launch
    monkeypatch.setattr(
        launch.Kernel,
        "launch",
        lambda self, *values: kernels.append(self) or original(self, *values),
    )
    return kernels


@pytest.fixture(params=[2, 132], ids="{} multiprocessors".format)
def multiprocessors(gpu, request, monkeypatch):
    """Let the launchers choose as for the smallest of cards, and as for an H100."""
    monkeypatch.setattr(driver.device(), "multiprocessors", request.param)
    plans.forget()
    yield request.param
    plans.forget()
