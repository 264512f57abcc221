"""Reductions of several passes make no temporary arrays."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reductions import peak_memory

ALLOWANCE = 8_000_000 * peak_memory.THREADS


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_beyond_the_result():
    run = subprocess.run(
        [sys.executable, "-m", peak_memory.__name__],
        cwd=Path(__file__).parents[2],
        # Freed arrays go back to the system at once, so that only live ones count.
        env=os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072"},
        stdout=subprocess.PIPE,
        check=True,
    )
    extras = json.loads(run.stdout)
    assert extras.pop("control") > ALLOWANCE, "a temporary array went unseen"
    assert not {call: extra for call, extra in extras.items() if extra > ALLOWANCE}
