"""Saving and loading traces."""

import contextlib
import json
import os
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.programs import posix
from trueno_cy.profiling import Trace

SAMPLE = Path(__file__).with_name("samples") / "trace-1.bin"
WHOLE = SAMPLE.read_bytes()
SIGNATURE = b"\x89trueno_cy trace\n"


def sample_run(keep=True, last=6):
    with tc.trace(keep=keep) as trace:
        x = tc.add(np.float32([[1, 2, 3], [np.nan, 5, last]]), 0.5)
        tc.less(x, 3)
        tc.minmax(np.arange(5))
        tc.negative(x[:0])
    return trace


def file_of(header, calls=b"", count=0, kept=b""):
    """Write the format out by hand."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    body = SIGNATURE + struct.pack("<IQQQ", 1, len(text), count, len(kept)) + text + calls + kept
    return body + struct.pack("<I", zlib.crc32(body))


def one_call(site, kept=b"", number=0):
    return file_of({"machine": {}, "sites": [site]}, struct.pack("<IQB", number, 7, 1), 1, kept)


def load(folder, contents, **options):
    (folder / "given").write_bytes(contents)
    return Trace.load(folder / "given", **options)


@pytest.mark.parametrize("keep", [False, True])
def test_a_round_trip(keep, tmp_path):
    trace = sample_run(keep)
    trace.save(tmp_path / "a")
    loaded = Trace.load(str(tmp_path / "a"))
    np.testing.assert_equal(list(loaded), list(trace))
    assert loaded.machine == trace.machine
    loaded.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_trace_of_nothing(tmp_path):
    Trace().save(tmp_path / "a")
    assert Trace.load(tmp_path / "a").find_divergence(Trace()) is None


def test_a_file_of_version_1_still_loads_and_agrees():
    reference = Trace.load(SAMPLE)
    assert [call.name for call in reference] == ["add", "less", "minmax", "negative"]
    assert sample_run(keep=False).find_divergence(reference) is None
    assert sample_run(last=7).find_divergence(reference).index == (1, 2)


def test_names_stay_text(tmp_path):
    name = "a\"b'\n<script>\x1b[2J\udcff"
    trace = load(tmp_path, one_call([name, name, 3, name, [["int16", [1]]]], b"\1\2"))
    trace.save(tmp_path / "again")
    (call,) = Trace.load(tmp_path / "again")
    assert (call.name, call.filename, call.checksum, call.outputs[0][0]) == (name, name, 7, 0x201)
    lines = trace.find_divergence(Trace()).explain().split("\n")
    assert len(lines) == 4
    assert all(line.isprintable() for line in lines)


REFUSED = {
    "empty": (b"", "is empty"),
    "text": (b'{"version": 1}', "is not a trueno_cy trace"),
    "pickle": (pickle.dumps([1]), "is not a trueno_cy trace"),
    "newer": (SIGNATURE + b"\2\0\0\0", "has format version 2, newer than the version 1"),
    "longer": (WHOLE + b"\0", "is oversized: it has"),
    "boastful": (SIGNATURE + struct.pack("<IQQQ", 1, 2**63, 2**63, 2**63), "is truncated"),
    "not JSON": (file_of(b"{"), "is damaged: its header"),
    "deep": (file_of(b"[" * 100_000), "is damaged: its header"),
    "a list": (file_of([]), "is damaged: its header"),
    "no site": (one_call(["f", "", 1, "", []], number=1), "is damaged.*no site"),
    "no name": (one_call([None, "", 1, "", []]), "is damaged.*wrong type"),
    "negative": (one_call(["f", "", 1, "", [["int8", [-1]]]], b"\0"), "is damaged.*wrong type"),
    "vast": (one_call(["f", "", 1, "", [["int8", [10**30]]]], b"\0"), "is damaged.*smaller"),
    "vast and empty": (one_call(["f", "", 1, "", [["int8", [0, 10**30]]]]), "is damaged"),
    "left over": (one_call(["f", "", 1, "", [["int8", [1]]]], b"\0\0"), "is damaged.*larger"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(case, tmp_path):
    contents, cause = REFUSED[case]
    with pytest.raises(tc.InvalidInputError, match=f"the trace file '.*given' {cause}"):
        load(tmp_path, contents)


def test_any_truncation_or_changed_byte_is_refused(tmp_path):
    for place in [*range(1, 50), *range(50, len(WHOLE), 13), len(WHOLE) - 1]:
        with pytest.raises(tc.InvalidInputError, match="is truncated"):
            load(tmp_path, WHOLE[:place])
        with pytest.raises(tc.InvalidInputError):
            load(tmp_path, WHOLE[:place] + bytes([WHOLE[place] ^ 1]) + WHOLE[place + 1 :])


def test_a_file_beyond_the_cap_is_refused_unread(tmp_path):
    with pytest.raises(tc.InvalidInputError, match=r"is oversized.*max_bytes allows 10$"):
        load(tmp_path, WHOLE, max_bytes=10)
    with open(tmp_path / "sparse", "wb") as file:
        file.write(SIGNATURE + struct.pack("<IQQQ", 1, 0, 0, 2**31))
        file.truncate(file.tell() + 2**31 + 4)
    with pytest.raises(tc.InvalidInputError, match="is oversized: it holds 2,147,483,648 bytes"):
        Trace.load(tmp_path / "sparse")


def test_a_dtype_in_a_file_cannot_make_objects(tmp_path):
    (call,) = load(tmp_path, one_call(["f", "", 1, "", [["object", [1]]]], bytes(8)))
    assert call.outputs[0].dtype == np.uint64


@posix
def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        Trace.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent/a'"):
        Trace().save(tmp_path / "absent" / "a")
    for use in (Trace.load, Trace().save):
        with pytest.raises(IsADirectoryError):
            use(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(tc.InvalidInputError, match="is not a regular file"):
        Trace.load(tmp_path / "pipe")


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_saving_is_atomic(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (tmp_path / "a").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    for save in (sample_run().save, tc.profiling.BrickProfiler().write_chrome_trace):
        with pytest.raises(type(failure)):
            save(tmp_path / "a")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"earlier"}


@posix
def test_saving_keeps_links_permissions_and_pipes(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    Trace().save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with contextlib.closing(os.fdopen(reader, "rb")) as pipe:
        Trace().save(tmp_path / "pipe")
        assert pipe.read() == (tmp_path / "a").read_bytes()
