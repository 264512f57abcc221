"""Array subclasses, and other types that take part in NumPy's protocols."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.table import IN_NUMPY, ROWS, case_of, each, each_op, function

ROWS_BUT_WHERE = [case for case in ROWS if case.op.name != "where"]  # np.where is no ufunc
UFUNCS = [case for case in ROWS if case.op.home != "private"]


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


class Wrapping:
    """No array, but it converts to one and wraps the result."""

    def __array__(self, dtype=None, copy=None):
        return np.array([1.0, 4.0])

    def __array_wrap__(self, array, context=None, return_scalar=False):
        return {"array": array, "context": context}


class Overriding:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return self, ufunc, method, inputs, keywords


class Declining:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return NotImplemented


class OptingOut:
    __array_ufunc__ = None


@each(ROWS_BUT_WHERE)
def test_masks_are_kept_and_joined(case):
    arrays = samples.dense(case, 24)
    masks = [np.arange(24) % (3 + i) == 1 for i in range(len(arrays))]
    masked = [np.ma.array(a, mask=m.copy()) for a, m in zip(arrays, masks, strict=True)]
    got, hidden = case(*masked), np.any(masks, axis=0)
    assert isinstance(got, np.ma.MaskedArray)
    np.testing.assert_array_equal(got.mask, hidden)
    assert_same_bits(got.compressed(), case(*arrays)[~hidden])
    for a, mask in zip(masked, masks, strict=True):
        np.testing.assert_array_equal(a.mask, mask)


@each_op(op for op in IN_NUMPY if "float64" in op.dtypes)
def test_values_outside_the_domain_are_masked_as_by_numpy(op):
    x = np.ma.array([-2.0, -1, 0, 0.5, 1, 2, 3], mask=[0, 0, 0, 0, 0, 0, 1])
    arguments = (x, np.array([1.0, 0, 0, 2, 0, 1, 1]))[: op.arity]
    with np.errstate(all="ignore"):
        expected = getattr(np, op.numpy_func)(*arguments)
    got = function(op)(*arguments)
    np.testing.assert_array_equal(got.mask, expected.mask)
    np.testing.assert_allclose(got.compressed(), expected.compressed(), rtol=1e-14)


@pytest.mark.parametrize("name", ["sqrt", "negative"])
def test_masked_out(name):
    x = np.ma.array([-1.0, 4, 9, 16], mask=[0, 0, 1, 0])
    got, expected = (np.ma.array(np.zeros(4), mask=[0, 1, 0, 0]) for _ in range(2))
    with np.errstate(all="ignore"):
        getattr(np, name)(x, out=expected)
    assert getattr(tc, name)(x, out=got) is got
    assert got.tolist() == expected.tolist()


def test_masked_out_of_a_function_that_numpy_lacks():
    out = np.ma.zeros(3)
    assert tc.relu(np.ma.array([-1.0, 2, 3], mask=[0, 1, 0]), out=out) is out
    assert out.tolist() == [0, None, 3]


def test_masked_constant():
    assert tc.exp(np.ma.masked) is np.ma.masked
    assert tc.add(np.ones(2), np.ma.masked).mask.all()


@each(ROWS_BUT_WHERE)
def test_a_subclass_comes_back_with_our_bits(case):
    first, *rest = arrays = samples.dense(case, 200)
    first = first.view(Tagged)
    first.tag = "metres"
    got = case(first, *rest)
    assert type(got) is Tagged and got.tag == "metres"
    assert_same_bits(got, case(*arrays))


@each(UFUNCS)
def test_subok_false_gives_a_plain_array(case):
    arrays = samples.dense(case, 200)
    got = case(*(a.view(Tagged) for a in arrays), subok=False)
    assert type(got) is np.ndarray
    assert_same_bits(got, case(*arrays))


def test_matrix():
    plain = np.arange(4.0).reshape(2, 2)
    matrix = plain.view(np.matrix)
    for got in (tc.multiply(matrix, matrix), tc.multiply(plain, matrix), tc.fma(plain, matrix, 0)):
        assert type(got) is np.matrix
        assert_same_bits(got, plain * plain)


def test_the_highest_priority_wraps():
    class Important(np.ndarray):
        __array_priority__ = 50

    x = np.ones(3)
    assert type(tc.add(x.view(Tagged), x.view(Important))) is Important
    assert type(tc.add(x.view(Important), x.view(Tagged))) is Important


def test_out_decides_the_type():
    x, out = np.ones(3), np.ones(3).view(Tagged)
    assert tc.exp(x.view(Tagged), out=x) is x
    assert tc.exp(x, out=out) is out


def test_array_wrap_gets_the_result_and_a_context():
    given = Wrapping()
    got = tc.sqrt(given)
    assert_same_bits(got["array"], np.array([1.0, 2.0]))
    ufunc, arguments, index = got["context"]
    assert (ufunc.__name__, arguments, index) == ("sqrt", (given,), 0)


@each(UFUNCS)
def test_array_ufunc_gets_the_numpy_func_or_else_our_function(case):
    for position in range(case.op.arity):
        arguments = [1] * case.op.arity
        arguments[position] = given = Overriding()
        handed = getattr(np, case.op.numpy_func) if case.op.numpy_func else function(case.op)
        assert case(*arguments) == (given, handed, "__call__", tuple(arguments), {})


def test_array_ufunc_of_out_gets_normalised_keywords():
    out = Overriding()
    expected = np.add(1, 2, out, casting="unsafe")
    assert tc.add(1, 2, out, casting="unsafe") == expected
    assert tc.add(1, 2, out=out, casting="unsafe") == expected


@pytest.mark.parametrize("name", ["add", "fma"])
def test_order_of_overrides(name):
    class Child(Overriding):
        pass

    def winner(*arguments):
        return getattr(tc, name)(*arguments, *[0] * (name == "fma"))[0]

    first, second, child = Overriding(), Overriding(), Child()
    assert winner(first, second) is first
    assert winner(first, child) is child
    assert winner(Declining(), second) is second


@pytest.mark.parametrize("name", ["exp", "sigmoid"])
@pytest.mark.parametrize("kind", [Declining, OptingOut])
def test_a_type_that_refuses(kind, name):
    with pytest.raises(TypeError):
        getattr(tc, name)(kind())


FOREIGN = [case_of(name, "float32") for name in ("exp", "arctan2", "sigmoid", "gelu", "elu")]


@each(FOREIGN)
def test_pandas_keeps_its_labels_and_gets_our_bits(case):
    pd = pytest.importorskip("pandas")
    arrays, index = samples.dense(case, 500), np.arange(500) * 2
    series = case(*(pd.Series(a, index) for a in arrays))
    frame = case(*(pd.DataFrame({"a": a, "b": a}, index) for a in arrays))
    for got in (series, frame["b"]):
        np.testing.assert_array_equal(got.index, index)
        assert_same_bits(got.to_numpy(), case(*arrays))


@each(FOREIGN)
def test_xarray_keeps_its_dimensions_and_gets_our_bits(case):
    xr = pytest.importorskip("xarray")
    arrays = samples.dense(case, 500)
    got = case(*(xr.DataArray(a, dims="time") for a in arrays))
    assert got.dims == ("time",)
    assert_same_bits(got.values, case(*arrays))


@each(FOREIGN)
def test_dask_stays_lazy_and_gets_our_bits(case):
    da = pytest.importorskip("dask.array")
    arrays = samples.dense(case, 500)
    got = case(*(da.from_array(a, chunks=130) for a in arrays))
    assert isinstance(got, da.Array)
    assert_same_bits(got.compute(scheduler="synchronous"), case(*arrays))
