"""A wrong call raises an error that says what is wrong, before anything is written."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import layouts, samples
from tests.support.table import ROWS, each


def refused(error, call, *arguments, out, **keywords):
    """Assert that the call raises and leaves `out` alone. Return the message without spaces."""
    before = np.array(out)
    with pytest.raises(error) as caught:
        call(*arguments, out=out, **keywords)
    np.testing.assert_array_equal(out, before)
    return str(caught.value).replace(" ", "")


@each(case for case in ROWS if len(case.inputs) > 1)
def test_shapes_that_do_not_broadcast(case):
    arrays = (*samples.dense(case, (2, 3))[:-1], samples.dense(case, 4)[-1])
    message = refused(tc.ShapeError, case, *arrays, out=np.ones((2, 3), case.output))
    assert "(2,3)" in message and "(4,)" in message
    with pytest.raises(tc.ShapeError):
        case(*arrays)


@each(ROWS)
def test_out_of_the_wrong_shape(case):
    arrays = samples.dense(case, (2, 3))
    for shape in [(3, 2), (6,), (3,), (1, 3), (), (0, 3)]:
        message = refused(tc.ShapeError, case, *arrays, out=np.ones(shape, case.output))
        assert "out" in message and "(2,3)" in message and str(shape).replace(" ", "") in message


@each(ROWS)
def test_read_only_out(case):
    out = layouts.read_only(np.ones(3, case.output))
    assert "out" in refused(tc.InvalidInputError, case, *samples.dense(case, 3), out=out)


@each(ROWS)
def test_out_that_is_no_array(case):
    for out in ([1, 1, 1], 1.0, np.float32(1)):
        assert "out" in refused(TypeError, case, *samples.dense(case, 3), out=out)


@each(case for case in ROWS if case.output != np.bool_)
def test_out_of_a_lower_kind(case):
    out = np.ones(3, np.int64 if case.is_float else np.bool_)
    message = refused(TypeError, case, *samples.dense(case, 3), out=out)
    assert "out" in message and out.dtype.name in message and case.output.name in message


@pytest.mark.parametrize("dtype", ["float16", "complex64"])
def test_a_fallback_raises_the_same_errors(dtype):
    x = np.ones(3, dtype)
    refused(tc.ShapeError, tc.add, x, np.ones(4, dtype), out=x.copy())
    refused(tc.InvalidInputError, tc.add, x, x, out=layouts.read_only(x))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("length", [5, 300_000])
def test_negative_integer_exponent(dtype, length, backend):
    x, exponents = np.full(length, 3, dtype), np.full(length, 2, dtype)
    exponents[-1] = -1
    for exponent in (exponents, -2):
        message = refused(tc.InvalidInputError, tc.power, x, exponent, out=np.ones_like(x))
        assert "negative" in message


def test_python_integer_out_of_range():
    x = np.ones(3, np.uint32)
    assert "-1" in refused(OverflowError, tc.add, x, -1, out=x)


@pytest.mark.parametrize("approximate", ["Tanh", "", True, None])
def test_unknown_gelu_approximation(approximate):
    x = np.ones(3)
    message = refused(tc.InvalidInputError, tc.gelu, x, approximate=approximate, out=x)
    assert all(word in message for word in ("approximate", repr(approximate), "none", "tanh"))


@pytest.mark.parametrize(("name", "keyword"), [("leaky_relu", "negative_slope"), ("elu", "alpha")])
@pytest.mark.parametrize("value", ["steep", 1j, None, np.ones(3)], ids=repr)
def test_a_parameter_that_is_no_real_scalar(name, keyword, value):
    x, errors = -np.ones(3), (TypeError, tc.InvalidInputError)
    assert keyword in refused(errors, getattr(tc, name), x, out=x, **{keyword: value})


def test_wrong_number_of_arguments():
    x = np.ones(3)
    for call in (tc.exp, lambda: tc.add(x), lambda: tc.exp(x, x, x), lambda: tc.exp(x, x, out=x)):
        with pytest.raises(TypeError):
            call()
    assert (x == 1).all()


@each(ROWS)
def test_unknown_keyword(case):
    out = np.ones(3, case.output)
    assert "outt" in refused(TypeError, case, *samples.dense(case, 3), out=out, outt=None)
