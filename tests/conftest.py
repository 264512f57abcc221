"""Fixtures for every test."""

import contextlib
import os

import pytest
from hypothesis import HealthCheck, settings

import trueno_cy as tc
from tests.support.backends import CPU_BACKENDS
from trueno_cy._runtime.threads import force_parallel

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    # `backend` holds no state that one example could leave for the next.
    suppress_health_check=[
        HealthCheck.function_scoped_fixture,
        HealthCheck.differing_executors,
        HealthCheck.too_slow,
    ],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=tc.available_backends(), ids=str)
def backend(request):
    """Run the test once on each backend of this machine."""
    with tc.use_backend(request.param):
        yield request.param


@pytest.fixture(params=CPU_BACKENDS, ids=str)
def cpu_backend(request):
    """Like `backend`, for what is the CPU's alone: threads, gathering and fallbacks."""
    with tc.use_backend(request.param):
        yield request.param


@pytest.fixture(scope="session")
def threads():
    """`with threads(n):` runs its body on `n` threads, even on fewer cores."""

    @contextlib.contextmanager
    def use(count):
        before = tc.get_num_threads()
        tc.set_num_threads(count)
        force_parallel(True)
        try:
            yield
        finally:
            force_parallel(False)
            tc.set_num_threads(before)

    return use
