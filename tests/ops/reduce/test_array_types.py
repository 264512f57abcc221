"""Lists, memory maps, masked arrays, matrices and pandas objects."""

import dask.array as da
import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.conventions import assert_alike, assert_as_reference
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each
from tests.support.bits import assert_same_bits

X = data.ordinary((4, 5), "f8")
MASK = np.array([[0, 1, 0, 0, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 0, 0, 1, 0]], bool)
IN_NUMPY = [f for f in WITH_AXIS if f.in_numpy]
OTHERS = [f for f in WITH_AXIS if not f.in_numpy]


def parts(result):
    return result if isinstance(result, tuple) else (result,)


@each(FUNCTIONS)
def test_sequences(f):
    for x in ([1.5, 2, -3], (1, 2, 4), range(1, 5), [True, False]):
        assert_as_reference(f, x, 0)
    if f.takes(2, 1):
        assert_as_reference(f, X.tolist(), 1)


@each(FUNCTIONS)
def test_memory_map(f, tmp_path):
    x = data.ordinary(5000, "f4")
    x.tofile(tmp_path / "values")
    got = f(np.memmap(tmp_path / "values", x.dtype, "r"), 0)
    assert_same_bits(got, f(x, 0))
    assert type(got) is type(f(x, 0))


@each([f for f in IN_NUMPY if not f.name.startswith("norm")])  # which reads hidden values
@pytest.mark.parametrize("axis", [0, 1, None])
def test_masked_as_numpy(f, axis):
    x = np.ma.MaskedArray(X, MASK)
    for got, expected in zip(parts(f(x, axis)), parts(f.reference(x, axis)), strict=True):
        assert type(got) is type(expected)
        assert_same_bits(np.ma.getmaskarray(got), np.ma.getmaskarray(expected))
        assert_alike(np.ma.filled(got, 0), np.ma.filled(expected, 0))


@each(OTHERS)
@pytest.mark.parametrize("hidden", [np.nan, 1e30, -1e30])
def test_masked_elements_take_no_part(f, hidden):
    x = np.ma.MaskedArray(np.where(MASK, hidden, X), MASK.copy())
    got = f(x, 1)
    assert_same_bits(got.mask, MASK if f.keeps_shape else MASK.all(axis=1))
    assert not np.shares_memory(got.mask, x.mask)
    for i in (0, 1, 3):
        row = got[i].compressed() if f.keeps_shape else got[i]
        assert_alike(row, f.reference(x[i].compressed(), 0))


@each(WITH_AXIS)
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_matrix(f):
    for axis in (0, 1, None):
        assert_as_reference(f, np.matrix(X), axis)


@each(WITH_AXIS)
def test_pandas(f):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, index=list("abcd"))
    frame.iloc[0, 1] = np.nan  # which the methods of pandas skip
    for x, axis in [(frame, 0), (frame, 1), (frame[0], 0), (frame[1], None)]:
        assert_as_reference(f, x, axis, strides=False)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_visible_nan_in_a_masked_zscore_obeys_the_policy(lazy):
    def zscore(x, policy):
        x = da.from_array(x, 2, asarray=False) if lazy else x
        result = tc.zscore(x, 1, nan_policy=policy)
        return (result.compute() if lazy else result).filled(7)

    x = np.ma.array([[1, np.nan, 3, 50], [1, 3, np.nan, 50]], mask=[[0, 0, 0, 1], [0, 0, 1, 1]])
    np.testing.assert_array_equal(zscore(x, "propagate"), [[np.nan] * 3 + [7], [-1, 1, 7, 7]])
    np.testing.assert_array_equal(zscore(x, "omit"), [[-1, np.nan, 1, 7], [-1, 1, 7, 7]])
    np.testing.assert_array_equal(zscore(x[1:], "raise"), [[-1, 1, 7, 7]])
    with pytest.raises(tc.InvalidInputError, match="x contains NaN"):
        zscore(x, "raise")
    assert np.isnan(x[0, 1])
