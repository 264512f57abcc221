"""The whole programs of the benchmark, and the check of their results."""

import numpy as np
import pytest

import trueno_cy.numpy
from benchmarks import accuracy, loading
from benchmarks.cases import OURS
from benchmarks.groups.programs import GROUP, TOLERANCE
from benchmarks.worker import LibraryWorker
from tests.support.programs import ROOT


def test_every_file_is_a_case_whose_import_is_swapped():
    files = sorted(ROOT.glob("benchmarks/programs/*.py"))
    assert [case.program for case in GROUP.cases] == files != []
    for path in files:
        assert loading.plain(path).np is np
        assert loading.drop_in(path).np is trueno_cy.numpy


@pytest.mark.slow
@pytest.mark.parametrize("case", GROUP.cases, ids=lambda case: case.name)
def test_a_program_gives_numpys_results_and_leaves_its_inputs_alone(case):
    worker = LibraryWorker(OURS, avx2=False)
    worker.load(GROUP.name, case.name)
    verdict, _, _ = worker.verify()
    assert verdict.problem is None
    np.testing.assert_equal(worker.operands, case.build_operands())


EXPECTED = np.array([1e9, np.nan]), np.array([1e-9, 1j * 1e-9]), np.arange(3)


@pytest.mark.parametrize(
    "wrong",
    [
        EXPECTED[:2],
        (np.array([1e9, 0]), *EXPECTED[1:]),
        (np.array([np.nan, np.nan]), *EXPECTED[1:]),
        (EXPECTED[0].astype("f4"), *EXPECTED[1:]),
        (EXPECTED[0], EXPECTED[1].conj(), EXPECTED[2]),
        (*EXPECTED[:2], np.array([0, 1, 3])),
    ],
)
def test_a_fault_in_any_result_is_noticed(wrong):
    assert accuracy.compare_outputs(EXPECTED, EXPECTED, TOLERANCE).problem is None
    assert accuracy.compare_outputs(wrong, EXPECTED, TOLERANCE).problem
