"""The traces, profiles and pickles that the first release wrote open whole."""

import json
import operator
import pickle
from pathlib import Path

import gguf
import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy
from tests.compatibility import write_samples
from tests.compatibility.write_samples import FORMATS, JOB, WEIGHTS, X, run_job
from tests.profiling.test_reports import fields_of
from tests.support.programs import python
from trueno_cy.profiling import Trace

SAMPLES = Path(__file__).with_name("samples")


def unpickle(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    "load",
    [lambda: Trace.load(SAMPLES / "job.trace"), lambda: unpickle("trace")],
    ids=["file", "pickle"],
)
def test_a_trace(load, tmp_path):
    trace, names = load(), {"np": np, "x": X, "y": X + 1}
    assert type(trace) is Trace and trace.machine["backend"] == "scalar"
    for number, (call, line) in enumerate(zip(trace, JOB.splitlines(), strict=True), 1):
        assert (f"np.{call.name}(" in line, call.filename, call.lineno) == (True, "job.py", number)
        assert_same(*call.outputs, eval(line.removeprefix("y = "), names))
    with tc.trace() as today:
        run_job()
    assert today.find_divergence(trace) is None
    assert Trace().find_divergence(trace).source == JOB.splitlines()[0]
    trace.save(tmp_path / "again")
    assert today.find_divergence(Trace.load(tmp_path / "again")) is None


def test_a_profile_has_the_fields_and_counts_of_todays():
    sample = json.loads((SAMPLES / "profile.json").read_text())
    with tc.profile() as profiler:
        run_job()
    today = json.loads(profiler.to_json())
    assert (today["format"], today["version"]) == (sample["format"], sample["version"])
    with tc.profile() as with_a_fallback:  # the sample's was of a complex product
        tc.add(np.ones(1, object), 1)
    assert fields_of(sample) <= fields_of(today) | fields_of(json.loads(with_a_fallback.to_json()))
    then, now = (
        {brick["name"]: (brick["count"], brick["total_elements"]) for brick in report["bricks"]}
        for report in (sample, today)
    )
    assert then == now and len(then) == len(JOB.splitlines())


@pytest.mark.parametrize("format", FORMATS)
def test_a_quantized_matrix(format):
    matrix = unpickle("matrices")[format]
    with np.load(SAMPLES / "ggml_bytes.npz") as stored:
        data = stored[format]
    assert type(matrix) is tc.quant.QuantizedMatrix
    assert (matrix.format, matrix.shape) == (format, WEIGHTS.shape)
    assert_same(matrix.to_ggml(), data)
    expected = gguf.dequantize(data, gguf.GGMLQuantizationType[format.upper()])
    assert_same(tc.nn.linear(np.eye(256, dtype=np.float32), matrix).T, expected.reshape(2, 256))


def test_a_vector():
    vector = unpickle("vector")
    assert type(vector) is tc.Vector and vector.backend is tc.Backend.SCALAR
    assert_same(np.asarray(vector + vector), 2 * X[1])


@pytest.mark.parametrize(("sample", "one"), [("functions", "nn.rope"), ("drop_in", "numpy.sum")])
def test_functions_and_classes_come_back_as_themselves(sample, one):
    loaded = unpickle(sample)
    assert one in loaded
    assert [name for name in loaded if loaded[name] is not operator.attrgetter(name)(tc)] == []


def test_fused_functions():
    decorated, wrapped = unpickle("fused")
    assert decorated is write_samples.decorated
    assert type(wrapped) is type(decorated) and wrapped.__wrapped__ is write_samples.undecorated
    for function in (decorated, wrapped):
        assert_same(function(X, shift=3), (X + 3) * 2)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_pickle_opens_before_anything_is_imported(path):
    code = f"import pickle; print(len(pickle.loads(open({str(path)!r}, 'rb').read())))"
    assert int(python(code)) == len(unpickle(path.stem))
