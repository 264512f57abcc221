"""NumPy's own tests, and the harness that runs them."""

import pytest

from tests.drop_in import numpy_suite

SAMPLE = """
import numpy as np
import pytest
from numpy import exp
from numpy.linalg import norm

def test_swapped_by_name():
    assert exp(0.0) == norm([1.0]) == 1

def test_wants_a_warning():
    with pytest.warns(RuntimeWarning):
        assert np.log(0.0) == -np.inf

def test_wants_a_warning_and_an_overflow():
    with pytest.warns(RuntimeWarning):
        assert np.prod([1e200, 1e200, 1e-200]) == np.inf

def test_wants_numpys_rounding():
    assert np.sum(np.full((10**6, 2), 0.1, "f"), axis=0)[0] > 100_500

def test_fails_anyway():
    assert np.exp(0.0) == 2
"""


@pytest.mark.slow
def test_the_harness_excuses_nothing_that_is_not_named(tmp_path):
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    outcome = numpy_suite.compare(tmp_path, ["test_sample.py"])

    def names(tests):
        return {test.partition("::test_")[2] for test in tests}

    assert names(outcome.passed) == {"swapped_by_name", "wants_a_warning"}
    assert names(outcome.unexpected) == {"wants_a_warning_and_an_overflow", "wants_numpys_rounding"}
    assert outcome.kernel_calls["test_sample.py::test_swapped_by_name"] == 2
    assert outcome.rate == 2 / 4


@pytest.mark.slow
def test_numpys_own_tests_pass(capsys):
    outcome = numpy_suite.compare()
    with capsys.disabled():
        print(f"\n{outcome}")
    for file in numpy_suite.FILES:
        assert any(outcome.kernel_calls[test] for test in outcome.passed if test.startswith(file))
    assert outcome.unexpected == {}
