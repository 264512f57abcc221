"""The example that finds the edges of a photograph."""

import numpy as np
import pytest

import trueno_cy as tc
from examples import edges


def test_the_edge_of_a_disc_is_a_thin_circle():
    radius = np.hypot(*np.indices((80, 90)) - 40.3)
    disc = np.clip(25.5 - radius, 0, 1).astype(np.float32)
    found = edges.ridges(edges.gradient(tc, tc.convolve2d, disc))
    assert abs(radius[found] - 25).max() < 1
    assert found.sum() == pytest.approx(2 * np.pi * 25, rel=0.3)


@pytest.mark.slow
def test_it_agrees_with_scipy_draws_and_gives_credit(tmp_path, capsys):
    assert edges.main(tmp_path / "edges.png") == 0
    assert (tmp_path / "edges.png").read_bytes().startswith(b"\x89PNG")
    assert "danielbuechele" in capsys.readouterr().out
