"""`out=` receives the bits of a call without it, wherever it lies."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.conventions import assert_alike
from tests.ops.reduce.functions import WITH_AXIS, each, each_dtype, named
from tests.support import layouts
from tests.support.bits import assert_same_bits

WITH_OUT = [f for f in WITH_AXIS if f.has_out]
SHAPES = [((33, 67), 0), ((70, 3), 1), ((29, 33), 1), ((3, 2049), 1), ((5, 700, 3), 1)]


@each(WITH_OUT)
@each_dtype(["f4", "f8", "i4"])
def test_layouts(f, dtype):
    for shape, axis in SHAPES:
        x = data.ordinary(shape, dtype)
        expected = f(x, axis)
        for name, layout in layouts.WRITABLE.items():
            out = layout(np.full_like(expected, 77))
            assert f(x, axis, out=out) is out
            assert_same_bits(out.astype(expected.dtype), expected, note=f"{shape}, {name}")


@each(named("sum mean var"))
def test_byte_swapped_with_several_axes(f):
    x = data.ordinary((500, 4, 3), "f4")
    got = f(x, (0, 1), out=np.zeros(3, np.dtype("f4").newbyteorder()))
    assert_same_bits(got.astype("f4"), f(x, (0, 1)))


@each(f for f in WITH_OUT if not f.keeps_shape)
def test_keepdims_and_full_reductions(f):
    x = data.ordinary((5, 6), "f4")
    for axis, keepdims in [(None, False), (None, True), (0, True), (1, True)]:
        expected = f(x, axis, keepdims=keepdims)
        out = np.full_like(expected, 77)
        assert f(x, axis, out=out, keepdims=keepdims) is out
        assert_same_bits(out, expected)


@each(f for f in WITH_OUT if f.keeps_shape)
@each_dtype()
def test_in_place_on_hard_rows(f, dtype, backend):
    for shape, axis in SHAPES:
        for original, _ in data.hard_arrays(shape, axis, dtype):
            for layout in (np.copy, layouts.strided):
                x = layout(original)
                assert_same_bits(f(x, axis, out=x), f(original, axis), note=str(shape))


@each(WITH_OUT)
def test_overlap_is_as_if_the_input_were_copied(f):
    dtype = {"index": np.intp}.get(f.form, bool if f.name in ("any", "all") else np.float32)
    for shape, axis in [*SHAPES, ((40_000, 3), 1), ((40, 3000), 0)]:
        original = data.ordinary(np.prod(shape) + 1, dtype)
        expected = f(original[:-1].reshape(shape), axis)
        n = expected.size
        for place in (np.s_[:n], np.s_[1 : n + 1], np.s_[-n:], np.s_[-2 : -n - 2 : -1]):
            memory = original.copy()
            out = memory[place].reshape(expected.shape)
            f(memory[:-1].reshape(shape), axis, out=out)
            assert_same_bits(out, expected, note=f"{shape}, {place}")


@each(f for f in WITH_OUT if f.in_numpy)
def test_other_dtypes_as_numpy(f):
    for source in "fdi":
        x = np.arange(12).reshape(4, 3).astype(source)
        for target in "fdil":
            expected, out = np.zeros((2, *np.shape(f.reference(x, 0))), target)
            try:
                f.reference(x, 0, out=expected)
            except TypeError:
                with pytest.raises(TypeError):
                    f(x, 0, out=out)
            else:
                f(x, 0, out=out)
                np.testing.assert_allclose(out, expected, 1e-6)


@each(f for f in WITH_OUT if not f.in_numpy)
@each_dtype(["f2", "f4", "f8"])
def test_scores_are_cast_to_floats_only(f, dtype):
    x = data.ordinary((4, 3), "f4")
    expected = f(x, 0).astype(dtype)
    assert_same_bits(f(x, 0, out=np.zeros_like(expected)), expected)
    with pytest.raises(TypeError, match="out's dtype int64"):
        f(x, 0, out=np.zeros(expected.shape, np.int64))


@each(WITH_OUT)
def test_untouched_after_an_error(f):
    x = data.ordinary((4, 3), "f4")
    right = np.full_like(f(x, 0), 77)
    for out, axis, error, message in [
        (right[..., :2].copy(), 0, tc.ShapeError, "out has shape"),
        (right[None].copy(), 0, tc.ShapeError, "out has shape"),
        (layouts.read_only(right), 0, tc.InvalidInputError, "out is read-only"),
        (right.copy(), 2, np.exceptions.AxisError, "axis 2"),
        (right.tolist(), 0, TypeError, "out must be"),
    ]:
        with pytest.raises(error, match=message):
            f(x, axis, out=out)
        assert (np.asarray(out) == right.flat[0]).all()


@each(named("nanargmin nanargmax"))
def test_untouched_when_a_late_row_is_all_nan(f):
    x, out = np.ones((5000, 3)), np.full(5000, 77, np.intp)
    x[-1] = np.nan
    with pytest.raises(tc.InvalidInputError):
        f(x, 1, out=out)
    assert (out == 77).all()


@each(named("sum prod mean var nanstd any all logsumexp"))
def test_filled_when_the_axis_is_empty(f):
    x = np.zeros((0, 3))
    expected = f.reference(x, 0)
    assert_alike(f(x, 0, out=np.full_like(expected, f.name != "all" and 77)), expected)


def test_dot():
    x = np.arange(100.0)
    out = x[:1].reshape(())
    tc.dot(x, x, out=out)
    assert out == sum(i * i for i in range(100))
