"""The summary, and its exports."""

import html.parser
import json
import re
import sys
import xml.etree.ElementTree
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy._dispatch import fallback
from trueno_cy.profiling import BrickId, BrickProfiler, TileLevel, _limits, time_brick

SAMPLE = Path(__file__).with_name("samples") / "profile-1.json"
HOSTILE = "a\"b'c\n<script>alert(1)</script>&amp; $\\x$ \x1b[2J \udcff 名 {0} %s"
SHOWN = "a\"b'c\\n<script>alert(1)</script>&amp; $\\x$ \\x1b[2J \\udcff 名 {0} %s"
X = np.ones(100_000, np.float32)


def busy_profile():
    with tc.profile(tiles=True) as profiler:
        with time_brick(profiler, BrickId.ACTIVATION, 1):
            tc.gelu(X)
        tc.add(X, X.astype(np.float64))
        tc.multiply(X, np.clongdouble(1j))
        tc.sum(X[:8])
        profiler.record_checksum("gelu", 0, 1, X)
    return profiler


@pytest.fixture
def profiler(known_limits):
    return busy_profile()


@pytest.fixture
def hostile(known_limits):
    with tc.profile() as profiler:
        profiler.stop(profiler.start(HOSTILE), 1, nbytes=8, flops=8)
        fallback.fall_back(HOSTILE, HOSTILE, int)
        profiler.record_checksum(HOSTILE, 0, 0, X)
    return profiler


def test_shares_rates_and_bounds(profiler):
    report = json.loads(profiler.to_json())
    calls = {brick["name"]: brick for brick in report["bricks"] if brick["kind"] == "call"}
    bounds = {name: call["bound"] for name, call in calls.items()}
    assert bounds == {"gelu": "memory", "add": "memory", "multiply": "memory", "sum": "overhead"}
    spent = sum(profiler.stats(name).total_ns for name in calls)
    add, ns = calls["add"], profiler.stats("add").total_ns
    assert add["share"] == pytest.approx(ns / spent)
    assert (add["gb_per_s"], add["gflops"]) == pytest.approx((2e6 / ns, 1e5 / ns))
    assert add["share_of_limit"] == pytest.approx(add["gb_per_s"] / 10)
    assert report["total_ns"] == profiler.total_ns()


@pytest.mark.usefixtures("known_limits")
@pytest.mark.parametrize(("dtype", "peak"), [(np.float32, 100), (np.float64, 50)])
def test_compute_is_held_to_the_peak_of_its_dtype(dtype, peak):
    with tc.profile() as profiler:
        tc.erfc(X.astype(dtype))
    (erfc,) = json.loads(profiler.to_json())["bricks"]
    assert erfc["bound"] == "compute"
    assert erfc["share_of_limit"] == pytest.approx(erfc["gflops"] / peak)


def test_measured_limits_are_those_of_a_computer():
    with tc.profile() as profiler:
        tc.exp(X)
    limits = json.loads(profiler.to_json())["limits"]["cpu"]
    assert list(limits["gb_per_s"]) == [str(2**20)]
    assert 0 < limits["gb_per_s"][str(2**20)] < 2000 * tc.get_num_threads()
    assert 0 < limits["gflops"]["float32"] < 1000 * tc.get_num_threads()
    assert _limits.peak_gflops("cpu", True) == limits["gflops"]["float32"] / 2


def test_an_interruption_does_not_pass_for_the_limit():
    delays = iter([5e6, 0, 5e6, 5e6] * 100)
    rate = _limits._best_rate(lambda repeats: (100 * repeats, 50 + repeats + next(delays)))
    assert rate == pytest.approx(100, rel=0.01)


def test_a_limit_that_a_call_beat_is_measured_again_but_not_for_ever(monkeypatch):
    rates = iter([50.0, 90.0, 80.0, 1000.0])
    monkeypatch.setattr(_limits, "_gflops", lambda device, bits: next(rates))
    assert [_limits.peak_gflops("cpu", True, seen) for seen in (40, 60, 500, 500)] == [
        50,
        90,
        90,
        90,
    ]


def test_the_text(profiler):
    text = profiler.summary()
    assert text == str(profiler)
    for row in (
        r"add +[\d.]+% +1( +[\d.]+ [num]?s){2}( +[\d.]+){2} +[\d.]+% +memory",
        r"multiply \(NumPy\) .*",
        r"Activation +100\.0% +1 .*",
        r"FFN +100\.0% .*",
        r"micro .*",
        r"multiply +no kernel for float32, \w+ +1 +\S*test_reports.py:\d+ +tc.multiply.*",
        r"add +float32 to float64 +1 +391 KiB +\S*test_reports.py:\d+ +tc.add\(X, .*",
    ):
        assert re.search(f"^  {row}$", text, re.MULTILINE), row
    assert "100 GFLOP/s float32, 50.0 GFLOP/s float64; memory 10.0 GB/s" in text


def fields_of(value, path=""):
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path)}
    if isinstance(value, dict):
        return {field for key in value for field in fields_of(value[key], f"{path}/{key}")}
    return {(re.sub(r"/\d+$", "/bytes", path), type(value))}


def test_json_still_has_every_field_of_version_1(profiler):
    sample, report = json.loads(SAMPLE.read_text()), json.loads(profiler.to_json())
    assert report["version"] == sample["version"] == 1
    assert fields_of(sample) - fields_of(report) == set()


@pytest.mark.usefixtures("known_limits")
def test_an_empty_profiler_has_every_export(tmp_path):
    empty = BrickProfiler()
    assert empty.summary() == "Nothing was recorded."
    assert "Nothing was recorded." in empty._repr_html_()
    assert json.loads(empty.to_json(), parse_constant=pytest.fail)["bricks"] == []
    assert timeline(empty, tmp_path)["traceEvents"] == []
    assert len(empty.plot_roofline().axes[0].collections) == 0


def timeline(profiler, folder):
    profiler.write_chrome_trace(folder / "timeline.json")
    return json.loads((folder / "timeline.json").read_text())


def test_the_timeline_nests_calls_in_bricks(profiler, tmp_path):
    profiler.stop_tile(profiler.start_tile(TileLevel.MACRO, 2, 3), 1, 1)
    events = timeline(profiler, tmp_path)["traceEvents"]
    names = ["Activation", "gelu", "add", "multiply", "sum", "macro (2, 3)"]
    assert [(event["name"], event["ph"]) for event in events] == [(name, "X") for name in names]
    brick, gelu, *_ = events
    assert 0 <= brick["ts"] < gelu["ts"] < gelu["ts"] + gelu["dur"] < brick["ts"] + brick["dur"]
    assert gelu["dur"] == profiler.stats("gelu").total_ns / 1000
    assert (gelu["pid"], gelu["tid"]) == (brick["pid"], brick["tid"])


@pytest.mark.slow
def test_the_timeline_keeps_the_latest_calls(tmp_path):
    with tc.profile() as profiler:
        for function in [tc.exp] * 5 + [tc.sin] * 2**16:
            function(1.0)
    written = timeline(profiler, tmp_path)
    assert [event["name"] for event in written["traceEvents"]] == ["sin"] * 2**16
    assert written["otherData"]["dropped_events"] == 5


def test_the_roofline_puts_each_function_at_its_intensity_and_speed(profiler, tmp_path):
    (axes,) = profiler.plot_roofline(tmp_path / "roofline.png").axes
    assert (tmp_path / "roofline.png").read_bytes().startswith(b"\x89PNG")
    labels = {text.get_text(): text.xy for text in axes.texts}
    assert labels["add"] == pytest.approx((1 / 20, 1e5 / profiler.stats("add").total_ns))
    assert labels["CPU float64: 50.0 GFLOP/s"][1] == 50
    assert {"gelu", "micro tiles"} <= labels.keys()


def test_the_roofline_says_what_it_lacks(profiler, tmp_path, monkeypatch):
    with pytest.raises(tc.InvalidInputError, match=r"must end in one of .*png"):
        profiler.plot_roofline(tmp_path / "roofline.txt")
    monkeypatch.setitem(sys.modules, "matplotlib.backend_bases", None)
    with pytest.raises(ImportError, match=r"needs matplotlib.*trueno_cy\[plot\]"):
        profiler.plot_roofline()


def test_names_stay_text_in_the_summary_and_in_json(hostile, tmp_path):
    assert hostile.summary().count(SHOWN) == 3
    report = json.loads(hostile.to_json())
    assert [report[kind][0]["name"] for kind in ("bricks", "fallbacks", "checksums")] == [
        HOSTILE
    ] * 3
    assert timeline(hostile, tmp_path)["traceEvents"][0]["name"] == HOSTILE


def test_names_stay_text_in_html(hostile):
    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(hostile._repr_html_())
    assert tags <= {"div", "p", "b", "br", "code", "table", "tr", "th", "td"}
    assert texts.count(SHOWN) == 3


@pytest.mark.usefixtures("known_limits")
def test_names_stay_text_in_the_picture(tmp_path):
    profiler = BrickProfiler.enabled()
    profiler.stop(profiler.start("--><script>\n$\\x$名\udcff"), 1, nbytes=8, flops=8)
    (axes,) = profiler.plot_roofline(tmp_path / "roofline.svg").axes
    assert "--><script>\\n$\\x$名\\udcff" in [text.get_text() for text in axes.texts]
    drawing = xml.etree.ElementTree.parse(tmp_path / "roofline.svg")
    assert not [element for element in drawing.iter() if "script" in element.tag]


@pytest.mark.usefixtures("known_limits")
def test_a_calls_share_is_of_the_wall_time():
    with tc.profile() as profiler:
        tc.sum(np.ones(9))
    report = json.loads(profiler.to_json())
    assert report["total_ns"] <= report["wall_ns"] == json.loads(profiler.to_json())["wall_ns"]
    profiler._closed = profiler._epoch + 100 * report["total_ns"]
    title, _, row, *rest = profiler.summary().splitlines()
    assert ", 1.0% of " in title and title.endswith(" of wall time")
    assert row.split()[:2] == ["sum", "1.0%"] and "run --report" in "".join(rest)
