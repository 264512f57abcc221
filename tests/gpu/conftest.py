"""These tests need a GPU, real or emulated: `make test-gpu` provides one."""

import os

import pytest

import trueno_cy as tc
from tests.support.programs import require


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
