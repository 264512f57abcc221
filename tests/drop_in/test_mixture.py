"""The Gaussian mixture example."""

import re

import numpy
import pytest
from sklearn.datasets import load_digits
from sklearn.mixture import GaussianMixture

import trueno_cy.numpy
from examples import mixture
from tests.drop_in.watcher import watching


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_fits_what_scikit_learn_fits():
    images, count = load_digits().data[:400], mixture.COMPONENTS
    reference = GaussianMixture(
        count,
        covariance_type="diag",
        reg_covar=mixture.MIN_VARIANCE,
        max_iter=5,
        tol=0,
        init_params="random",
        weights_init=numpy.full(count, 1 / count),
        means_init=images[numpy.random.default_rng(0).choice(len(images), count, replace=False)],
        precisions_init=numpy.tile(1 / (images.var(axis=0) + mixture.MIN_VARIANCE), (count, 1)),
    ).fit(images)

    with watching() as watcher:
        fitted = mixture.fit(trueno_cy.numpy, images, steps=5)

    numpy.testing.assert_allclose(fitted.means, reference.means_, atol=1e-8)
    assert fitted.log_likelihood == pytest.approx(reference.lower_bound_)
    assert {"exp", "log", "sum", "max", "var", "argmax"} <= watcher.kernels.keys()


def test_it_reports_agreement_and_both_times(capsys):
    assert mixture.main(steps=3) == 0
    output = capsys.readouterr().out
    assert "Same cluster for 1,797 of 1,797 images" in output
    assert re.search(r"^numpy .* \d+\.\d+ s\ntrueno_cy.numpy .* \d+\.\d+ s$", output, re.MULTILINE)
