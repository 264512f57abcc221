"""The rare keywords and the methods of NumPy's ufuncs, and the call forms of clip and where."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import checks, layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import IN_NUMPY, ROWS, case_of, each, each_op, function

UFUNCS = [case for case in ROWS if case.op.home != "private"]
MATRIX = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


@each(UFUNCS)
def test_forms_of_out(case):
    arrays = samples.dense(case, 19)
    expected = case(*arrays)
    positional, in_tuple = np.ones_like(expected), np.ones_like(expected)
    assert case(*arrays, positional) is positional
    assert case(*arrays, out=(in_tuple,)) is in_tuple
    for got in (positional, in_tuple, case(*arrays, out=None), case(*arrays, out=(None,))):
        assert_same_bits(got, expected)


@each(UFUNCS)
def test_where_writes_our_bits_to_the_chosen_elements_only(case, backend):
    arrays = samples.dense(case, (7, 100))
    flags = np.random.default_rng(0).random((7, 100)) < 0.5
    for where in (flags, flags[0], flags[:, :1].tolist(), True, False):
        out = np.ones((7, 100), case.output)
        expected = np.where(where, case(*arrays), out)
        assert case(*arrays, out=out, where=where) is out
        assert_same_bits(out, expected, arrays)


def test_where_with_a_cast_strided_threaded_out(backend, threads):
    x = np.random.default_rng(0).random(600_001, np.float32)
    out = layouts.strided(np.full(len(x), 0.1))
    with threads(3):
        tc.negative(x, out=out, where=x < 0.5)
    assert_same_bits(out, np.where(x < 0.5, -x.astype(np.float64), 0.1))


def test_where_hides_a_negative_integer_exponent():
    exponents = np.array([2, -1, 3])
    got = tc.power(2, exponents, out=np.zeros(3, int), where=exponents >= 0)
    assert got.tolist() == [4, 0, 8]


def test_where_must_be_boolean_and_broadcast():
    out = MATRIX.copy()
    with pytest.raises(TypeError):
        tc.exp(MATRIX, out=out, where=MATRIX)
    with pytest.raises(tc.ShapeError):
        tc.exp(MATRIX, out=out, where=np.ones(5, bool))
    assert_same_bits(out, MATRIX)


@each(case for case in UFUNCS if case.is_float and case.op.result == "same")
@pytest.mark.parametrize(("given", "asked"), [("float32", "float64"), ("float64", "float32")])
def test_dtype_and_signature_choose_our_kernel(case, given, asked):
    arrays = samples.dense(case_of(case.op.name, given), 500)
    expected = case(*(a.astype(asked) for a in arrays))
    code = np.dtype(asked).char
    assert_same_bits(case(*arrays, dtype=asked), expected)
    assert_same_bits(case(*arrays, signature=f"{code * len(arrays)}->{code}"), expected)
    assert_same_bits(case(*arrays, signature=(None,) * len(arrays) + (asked,)), expected)


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
@pytest.mark.parametrize(
    ("x1", "x2", "out", "dtype"),
    [
        ("f4", "f4", "f4", None),
        ("f4", ">f4", "f4", None),
        ("f4", "f8", "f8", None),
        ("f4", "f4", "f8", None),
        ("f8", "f8", "f4", None),
        ("f8", "f8", "i4", None),
        ("i4", "i4", "u4", None),
        ("f8", "f8", "f8", "f4"),
        ("f8", "f8", "i4", "i4"),
        ("i4", "i4", "i8", "i8"),
        ("f4", "f4", "c8", "c8"),
    ],
)
def test_casting(x1, x2, out, dtype, casting):
    arguments = (MATRIX * 1.3).astype(x1), MATRIX.astype(x2)
    got, expected = np.zeros((2, 3, 4), out)
    try:
        np.add(*arguments, out=expected, casting=casting, dtype=dtype)
    except TypeError:
        with pytest.raises(TypeError):
            tc.add(*arguments, out=got, casting=casting, dtype=dtype)
    else:
        tc.add(*arguments, out=got, casting=casting, dtype=dtype)
    assert_same_bits(got, expected)


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("layout", ["compact", "fortran", "permuted", "reversed"])
def test_order(order, layout):
    x = layouts.LAYOUTS[layout](np.linspace(-5, 5, 720, dtype=np.float32).reshape(8, 9, 10))
    got = tc.exp(x, order=order)
    assert got.strides == np.exp(x, order=order).strides
    assert_same_bits(got, tc.exp(x))


@pytest.mark.parametrize("keyword", [{"order": "Z"}, {"casting": "gentle"}], ids=str)
def test_unknown_keyword_value(keyword):
    with pytest.raises(ValueError, match=next(iter(keyword))):
        tc.exp(MATRIX, **keyword)


@pytest.mark.parametrize("name", ["add", "multiply", "subtract", "maximum", "logical_and"])
@pytest.mark.parametrize(
    ("method", "arguments", "keywords"),
    [
        ("reduce", (), {}),
        ("reduce", (1,), {"keepdims": True}),
        ("reduce", (), {"axis": 1, "initial": 1, "where": MATRIX > 2}),
        ("accumulate", (), {"axis": 1}),
        ("reduceat", ([0, 2],), {}),
        ("outer", ([1, 2],), {}),
    ],
)
def test_methods(name, method, arguments, keywords):
    got, expected = (
        getattr(getattr(module, name), method)(MATRIX, *arguments, **keywords)
        for module in (tc, np)
    )
    assert_same_bits(got, expected)


@each(case for case in UFUNCS if case.op.arity == 2)
def test_outer(case):
    x1, x2 = samples.dense(case, (2, 3))[0], samples.dense(case, 4)[1]
    checks.assert_right(case, function(case.op).outer(x1, x2), (x1[..., None], x2))


def test_at_is_unbuffered():
    x = np.zeros(3)
    assert tc.add.at(x, [0, 0, 2], 1.5) is None
    tc.negative.at(x, [2])
    assert x.tolist() == [3, 0, -1.5]


@each_op(IN_NUMPY)
def test_ufunc_attributes(op):
    for attribute in ("nin", "nout", "nargs", "identity"):
        assert getattr(function(op), attribute) == getattr(getattr(np, op.numpy_func), attribute)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        ((3, 8), {}),
        ((8, 3), {}),
        ((None, 8), {}),
        ((3, None), {}),
        ((None, None), {}),
        ((2.5, [5, 6, 7, 8]), {}),
        ((-(2**40), 2**40), {}),
        ((), {}),
        ((), {"a_min": 3, "a_max": 8}),
        ((), {"min": 3}),
        ((), {"max": 8}),
        ((3,), {}),
        ((3, 8), {"min": 3}),
        ((3, 8), {"dtype": "float64"}),
    ],
    ids=str,
)
def test_clip_takes_what_numpy_takes(arguments, keywords, dtype):
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("NumPy 2.1 added forms of clip")
    x = MATRIX.astype(dtype)
    try:
        expected = np.clip(x, *arguments, **keywords)
    except (TypeError, ValueError) as error:
        with pytest.raises(TypeError if isinstance(error, TypeError) else ValueError):
            tc.clip(x, *arguments, **keywords)
    else:
        got = tc.clip(x, *arguments, **keywords)
        assert_same_bits(got, expected)
        assert not np.shares_memory(got, x)


def test_clip_takes_out_by_position():
    out = np.zeros_like(MATRIX)
    assert tc.clip(MATRIX, 3, 8, out) is out
    assert_same_bits(out, np.clip(MATRIX, 3, 8))


def test_where_with_one_argument_gives_indices():
    got = tc.where(MATRIX > 6)
    assert isinstance(got, tuple)
    assert_same_bits(got, np.where(MATRIX > 6))


def test_where_needs_both_choices_or_neither():
    with pytest.raises(ValueError, match="both"):
        tc.where(MATRIX > 6, MATRIX)
