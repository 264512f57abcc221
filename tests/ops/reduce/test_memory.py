"""Reductions of several passes make no temporary arrays."""

import json
import sys

import pytest

from tests.ops.reduce import peak_memory
from tests.support.programs import run

ALLOWANCE = 8_000_000 * peak_memory.THREADS


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_beyond_the_result():
    # Freed arrays go back to the system at once, so that only live ones count.
    output = run(sys.executable, "-m", peak_memory.__name__, MALLOC_MMAP_THRESHOLD_="131072")
    extras = json.loads(output)
    assert extras.pop("control") > ALLOWANCE, "a temporary array went unseen"
    assert not {call: extra for call, extra in extras.items() if extra > ALLOWANCE}
