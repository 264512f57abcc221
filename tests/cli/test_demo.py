"""The program that `make demo` runs, and the comparison of its two runs."""

import math
import re

import airportsdata
import numpy as np
import pytest

import trueno_cy as tc
from examples import airports, demo

nearest_neighbours = tc.fuse(airports.nearest_neighbours)


@pytest.fixture(scope="module")
def some_airports():
    return dict(list(airportsdata.load("IATA").items())[::20])


def test_demo_finds_the_neighbours_that_chords_give(some_airports):
    latitudes, longitudes = np.array([(a["lat"], a["lon"]) for a in some_airports.values()]).T
    lat, lon = np.radians(latitudes), np.radians(longitudes)
    points = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    chords = np.linalg.norm(points[:, None] - points, axis=-1)
    km = 2 * airports.EARTH_RADIUS_KM * np.arcsin(chords / 2)
    np.fill_diagonal(km, np.inf)

    nearest, found = nearest_neighbours(latitudes, longitudes)

    np.testing.assert_allclose(found, km.min(axis=1), rtol=0, atol=1e-8)
    np.testing.assert_allclose(km[np.arange(len(km)), nearest], found, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("latitudes", "longitudes", "degrees_apart"),
    [([0, 0], [179, -179], 2), ([12, -12], [30, -150], 180), ([47, 47], [8, 8], 0)],
    ids=["across the date line", "opposite", "in one place"],
)
def test_demo_on_awkward_pairs(latitudes, longitudes, degrees_apart):
    nearest, found = nearest_neighbours(np.array(latitudes, float), np.array(longitudes, float))
    assert nearest.tolist() == [1, 0]
    assert found == pytest.approx(math.radians(degrees_apart) * airports.EARTH_RADIUS_KM)


@pytest.mark.parametrize(("error_km", "verdict"), [(1e-9, "agree"), (1e-3, "DIFFER")])
def test_demo_reports_both_times_and_whether_the_results_agree(capsys, error_km, verdict):
    nearest, km = np.array([1, 0]), np.array([5.0, 5.0])
    agree = demo.compare(demo.Run(3.0, nearest, km), demo.Run(0.5, nearest, km + error_km))
    output = capsys.readouterr().out
    assert agree == (verdict == "agree")
    assert re.match(r"python +3.00 s\npython -m trueno_cy run +0.50 s +\(6.0 times", output)
    assert f"The results {verdict}: the same neighbour for 2 of 2" in output
