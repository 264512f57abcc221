"""The digits example."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import trueno_cy as tc
import trueno_cy.numpy
from examples import digits


def test_the_example_finds_what_scikit_learn_finds():
    images = load_digits().data
    reference = PCA(digits.COMPONENTS).fit(images)
    components = digits.pca(trueno_cy.numpy, images)
    np.testing.assert_allclose(abs(components.scores), abs(reference.transform(images)), atol=1e-9)
    assert components.explained == pytest.approx(reference.explained_variance_ratio_.sum())

    scores, start = components.scores, components.scores[: digits.CLUSTERS]
    theirs = KMeans(digits.CLUSTERS, init=start, n_init=1, tol=0).fit(scores)
    ours = digits.kmeans(trueno_cy.numpy, tc.cdist, scores, start)
    assert np.array_equal(ours.labels, theirs.labels_)
    assert ours.inertia == pytest.approx(theirs.inertia_)


def test_the_example_reports_agreement_and_draws(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(digits, "ROUNDS", 1)
    monkeypatch.setattr(digits, "STARTS", 2)
    assert digits.main(tmp_path / "digits.png") == 0
    assert "Same cluster for 1,797 of 1,797 images" in capsys.readouterr().out
    assert (tmp_path / "digits.png").read_bytes().startswith(b"\x89PNG")
