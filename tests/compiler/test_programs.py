"""The benchmark's programs give NumPy's results when they run unedited through the accelerator."""

import numpy as np
import pytest

from benchmarks import accuracy, fresh, loading
from benchmarks.groups.programs import TOLERANCE


def check(load, path):
    plain = loading.plain(path)
    inputs = plain.make()
    verdict = accuracy.compare_outputs(load(path).run(*inputs), plain.run(*inputs), TOLERANCE)
    assert verdict.problem is None
    np.testing.assert_equal(inputs, plain.make())


@pytest.mark.parametrize("path", loading.PROGRAMS + loading.PURE_PYTHON, ids=lambda x: x.stem)
def test_a_program_gives_numpys_results(path):
    check(loading.accelerated, path)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(loading.REWRITES.glob("*.py")), ids=lambda x: x.stem)
def test_a_numba_rewrite_does_the_same_work(path):
    pytest.importorskip("numba")
    check(loading.numba_rewrite, loading.PROGRAMS[0].with_name(path.name))


def test_a_new_process_reports_its_own_peak_memory(tmp_path):
    peaks = []
    for size in (1, 50_000_000):
        program = tmp_path / "program.py"
        program.write_text(f"def make(): return ()\ndef run(): return b'x' * {size}\n")
        peaks.append(fresh.measure("plain", program, avx2=False).peak_bytes)
    assert peaks[1] - peaks[0] == pytest.approx(50e6, rel=0.1)
