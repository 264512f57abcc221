"""Profiles and traces of calls on other libraries' arrays."""

import array

import numpy as np
import pandas as pd

import trueno_cy as tc


def test_frames_buffers_and_ranges_have_their_sizes():
    sources = [
        (pd.DataFrame(np.ones((10, 3))), 30, 2 * 8 * 30),
        (pd.DataFrame(np.ones((10, 3), "f4")), 30, 2 * 4 * 30),
        (array.array("f", [1] * 7), 7, 2 * 4 * 7),
        (array.array("d", [1] * 9), 9, 2 * 8 * 9),
        (range(5), 5, 2 * 8 * 5),
    ]
    with tc.profile() as profiler:
        for source, *expected in sources:
            profiler.reset()
            tc.exp(source)
            stats = profiler.stats("exp")
            assert [stats.total_elements, stats.total_bytes] == expected


def test_a_frame_of_mixed_dtypes_is_traced_column_by_column():
    traces = []
    for whole in (2**60, 2**60 + 1):
        with tc.trace(keep=True) as trace:
            tc.abs(pd.DataFrame({"a": [1.5], "b": [whole]}))
        traces.append(trace)
    assert "of output 1 differs, by up to 1 ULP" in traces[0].find_divergence(traces[1]).detail
