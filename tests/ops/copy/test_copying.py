"""`ascontiguousarray` against NumPy's."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.layouts import LAYOUTS
from tests.support.signals import noise

SIZES = ["u1", "i2", "f4", "f8"]


def check(a, *arguments, function=tc.ascontiguousarray, **keywords):
    got, expected = (f(a, *arguments, **keywords) for f in (function, np.ascontiguousarray))
    assert (type(got), got.dtype, got.shape) == (type(expected), expected.dtype, expected.shape)
    assert got.flags.c_contiguous and got.flags.writeable == expected.flags.writeable
    assert got.tobytes() == expected.tobytes()
    assert (got is a) == (expected is a)
    if isinstance(a, np.ndarray):
        assert np.may_share_memory(got, a) == np.may_share_memory(expected, a)


@settings(max_examples=8 * settings().max_examples)
@given(
    array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=19),
    st.sampled_from([*SIZES, "?", "f2", "c8", "c16"]),
    st.sampled_from(list(LAYOUTS.values())),
    st.data(),
)
def test_any_shape_dtype_and_layout(shape, dtype, layout, data):
    a = layout(noise(shape, dtype)).transpose(data.draw(st.permutations(range(len(shape)))))
    a = a[tuple(slice(None, None, data.draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape)]
    check(a)
    check(a, data.draw(st.sampled_from(["f4", "f8", ">f8"])) if a.dtype.kind != "c" else "c16")


@pytest.mark.parametrize("dtype", SIZES)
def test_every_edge_of_a_square(cpu_backend, dtype):
    values = noise(35 * 70, dtype)
    for rows, columns in itertools.product([*range(1, 19), 31, 32, 33, 35], [*range(1, 19), 70]):
        for shape in ((rows, columns), (columns, rows)):
            a = values[: rows * columns].reshape(shape).T
            assert tc.ascontiguousarray(a).tobytes() == a.tobytes()


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("shape", [(513, 641), (40_000, 3), (2, 50_000), (3, 130, 257)], ids=str)
def test_many_tiles(dtype, shape):
    a = noise(shape, dtype)
    for view in (a.T, a.mT, np.rot90(a), np.rot90(a, -1), a[::-1], a[::2, ::3].T):
        check(view)
    check(a.T, np.float64)


def test_nan_payloads_and_signed_zeros_survive():
    check(noise((50, 60), "u4").view("f4").T)


@pytest.mark.parametrize("function", [tc.ascontiguousarray, drop_in.ascontiguousarray])
def test_numpys_other_arguments(function, tmp_path):
    a = np.arange(120.0).reshape(10, 12)
    mapped = np.memmap(tmp_path / "a", a.dtype, "w+", shape=a.shape)
    mapped[:] = a
    arrays = [
        a,
        a.T,
        np.array(1.5),
        np.broadcast_to(a[0], (9, 12)),
        np.broadcast_to(a[:, :1], a.shape),
    ]
    others = [3, [[1, 2]], np.float32(2), np.ma.array(a).T, mapped, mapped.T, pd.DataFrame(a)]
    for argument, dtype in itertools.product(arrays + others, [None, float, "f4", "i4", "U", "G"]):
        if dtype == "G":  # its padding bytes are arbitrary
            np.testing.assert_array_equal(function(argument, dtype), np.atleast_1d(argument))
        else:
            check(argument, dtype=dtype, function=function)
    for dtype in ("M8[s]", "S4", "U2", "U5", "O", "i4,i4", np.dtype("f4", metadata={"unit": "m"})):
        typed = np.arange(120).reshape(10, 12).astype(dtype).T
        check(typed, function=function)
        assert function(typed).dtype.metadata == typed.dtype.metadata
    check(a.T, like=a, function=function)
    assert function(a=a) is a
    with pytest.raises(TypeError):
        function(a, "no such dtype")


def test_a_fast_call_runs_no_python(monkeypatch):
    monkeypatch.setattr(tc.ascontiguousarray, "_attempt", None)
    check(np.eye(3))
    check(np.tri(3).T)


def test_the_drop_in_module_runs_the_kernel():
    with watching() as watcher:
        drop_in.ascontiguousarray(np.ones((9, 9)).T)
        drop_in.ascontiguousarray(np.ones((9, 9)).T, dtype=np.float32)
    assert watcher.kernels == {"ascontiguousarray": 2}
