"""The command line and the demo, run the way a user runs them."""

import math
import re
import runpy
import subprocess
import sys
from pathlib import Path

import airportsdata
import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy import _quick_bench
from trueno_cy.__main__ import main

ROOT = Path(__file__).resolve().parent.parent


def run_command(*arguments):
    command = [sys.executable, "-m", "trueno_cy", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=120)


def test_no_command_prints_the_configuration(capsys):
    tc.show_config()
    done = run_command()
    assert done.returncode == 0, done.stderr
    assert done.stdout == capsys.readouterr().out
    assert tc.get_backend() in done.stdout


def test_bench_prints_a_ratio_for_every_case():
    done = run_command("bench", "--seconds", "0.1")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = re.findall(r"^(\w+)(?: +\d+\.\d\dx){4}$", done.stdout, re.MULTILINE)
    assert rows == list(_quick_bench.CASES)
    assert "Geometric mean" in done.stdout


def test_bench_fails_on_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(_quick_bench, "CASES", {"exp": (tc.expm1, np.exp, 1)})
    assert main(["bench", "--seconds", "0.1"]) == 1
    assert "DIFFERENT" in capsys.readouterr().out


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "soon"])
def test_bench_refuses_a_bad_duration(seconds, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["bench", "--seconds", seconds])
    assert f"expected a positive number, got '{seconds}'" in capsys.readouterr().err


def test_an_unknown_command_lists_the_known_ones():
    done = run_command("race")
    assert done.returncode == 2
    assert "bench" in done.stderr


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(ROOT / "examples" / "airports.py"))


@pytest.fixture(scope="module")
def some_airports():
    return dict(list(airportsdata.load("IATA").items())[::20])


def test_demo_finds_the_neighbours_that_chords_give(demo, some_airports):
    latitudes, longitudes = np.array([(a["lat"], a["lon"]) for a in some_airports.values()]).T
    lat, lon = np.radians(latitudes), np.radians(longitudes)
    points = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    chords = np.linalg.norm(points[:, None] - points, axis=-1)
    km = 2 * demo["EARTH_RADIUS_KM"] * np.arcsin(chords / 2)
    np.fill_diagonal(km, np.inf)

    found = demo["nearest_neighbours"](tc, latitudes, longitudes)

    np.testing.assert_allclose(found.km, km.min(axis=1), rtol=0, atol=1e-8)
    np.testing.assert_allclose(km[np.arange(len(km)), found.nearest], found.km, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("latitudes", "longitudes", "degrees_apart"),
    [([0, 0], [179, -179], 2), ([12, -12], [30, -150], 180), ([47, 47], [8, 8], 0)],
    ids=["across the date line", "opposite", "in one place"],
)
def test_demo_on_awkward_pairs(demo, latitudes, longitudes, degrees_apart):
    found = demo["nearest_neighbours"](tc, np.array(latitudes, float), np.array(longitudes, float))
    assert found.nearest.tolist() == [1, 0]
    assert found.km == pytest.approx(math.radians(degrees_apart) * demo["EARTH_RADIUS_KM"])


def test_demo_reports_agreement_and_both_times(demo, some_airports, monkeypatch, capsys):
    monkeypatch.setattr(airportsdata, "load", lambda code_type: some_airports)
    assert demo["main"]() == 0
    output = capsys.readouterr().out
    assert f"of {len(some_airports)} airports" in output
    assert re.search(r"^NumPy +\d+\.\d\d s\ntrueno_cy +\d+\.\d\d s", output, re.MULTILINE)
