"""Whatever works undecorated works decorated, and means the same."""

import ast
import collections
import copy
import dataclasses
import inspect
import math
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.special
import scipy.stats

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.compiler.fusing import either_way, with_source  # noqa: F401

pytestmark = pytest.mark.usefixtures("either_way")

SCALE = 2.0
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Record:
    value: object


@tc.fuse
def scaled(x, *, shift=0.0):
    """Scale and shift."""
    return x * SCALE + shift


def grid():
    return np.arange(1.0, 13).reshape(3, 4)


def assert_alike(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(got, expected, strict=True):
            assert_alike(*pair)
    elif (
        isinstance(expected, np.ndarray | np.generic | float)
        and np.asarray(expected).dtype.kind in "fc"
    ):
        assert np.asarray(got).dtype == np.asarray(expected).dtype
        np.testing.assert_allclose(got, expected, rtol=1e-6, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


MODULES = {m.__name__: m for m in (copy, math, pickle, scipy)}
MODULES |= {"np": np, "pd": pd, "tc": tc, "tnp": tnp}
# y is pending, and x is an input.
USES = """
    y.shape, y.dtype, y.ndim, y.size, y.nbytes, y.strides, len(y), y.flags.c_contiguous,
    isinstance(y, np.ndarray), isinstance(y.sum(), float), np.isscalar(y.max()), hasattr(y, "mask"),
    y @ x.T, y.dot(x.T), np.dot(y[0], x[0]), np.einsum("ij->j", y), np.linalg.norm(y), y.cumsum(1),
    y.tolist(), y.item(3), list(y), y[1, 2], y[-1], y[y > 9], y[[0, 2], 1], y[:, None], y[:0],
    y[0, 0, ...], y.T, y.transpose(1, 0), np.transpose(y), y.swapaxes(0, -1), y.reshape(2, -1),
    y.ravel("F"), y.T.copy(), repr(y), str(y.sum()), f"{y.mean():.2f}", float(y[0, 0]),
    int(y.max()),
    round(y.std(), 2), 4.0 in y, math.sqrt(y.sum()), max(y.min(), 0), {y.min(): 1}[2.0],
    np.array([y.min(), y.max()]), y.sum().round(1), np.concatenate([y, x]), np.stack((y, y)),
    np.split(y, 2, axis=1), np.diff(y), np.median(y), np.round(y), np.add.reduce(y),
    np.multiply.outer(y[0], x[0]), np.modf(y), divmod(y, 5), divmod(50, y), +y, np.where(y > 9),
    np.where(y > 9, 1, 0), np.where(y > 9, "a", "b"), np.where(x.sum() > 0, 1.0, 2.0),
    np.clip(y, x, 9), y.clip(max=5), np.clip(y, a_min=3, a_max=None), np.clip(y, [1, 2, 3, 9], 20),
    y * 1j, y + [1, 2, 3, 4], y == None, y.astype("U4"), y.astype(np.float16) * 2,
    y.astype(int) ** 2, y.astype(np.int8) + 1, (y > 3) + (y > 9), y.astype(np.uint8) < 300,
    y.astype("f4") * 1e300, y.astype(">f8"), np.zeros_like(y), np.full_like(y.T, 2).strides,
    np.shape(y), np.result_type(y, 1), np.ndim(y), np.copy(y), y.sum(dtype=np.float32),
    np.sum(y, where=y > 9), np.sum(a=y), y.mean(()), np.nanmax(y, 0), y.var(0, None), np.asarray(y),
    np.array(y, "f4"), np.ascontiguousarray(y.T), bytes(memoryview(y)), y.real, list(y.flat),
    pickle.loads(pickle.dumps(y)), copy.copy(y), copy.deepcopy([y]),
    pickle.loads(pickle.dumps(y.sum())), scipy.special.gamma(y), scipy.special.expit(y),
    scipy.linalg.svdvals(y), scipy.stats.norm.cdf(y), np.ma.masked_less(x, 5) * y,
    y + np.ma.masked_less(x, 5), (pd.DataFrame(y) + y).values, y[0] + pd.Series(x[0]),
    tc.softmax(y),
    tc.minmax(y), tc.clip(y, 3, 9), tc.where(y > 9, y, 0), tc.elu(-y, 2), tc.matmul(y, y.T),
    tnp.exp(y), tnp.sum(y, axis=0), tnp.where(y > 9, y, 0), tnp.clip(y, 3, 9),
    tc.add(y, 1, dtype="f4"), np.apply_along_axis(np.sort, 0, y), np.vectorize(math.sin)(y),
    np.interp(y, [0, 30], [0, 1]), x[:0] * 2, x[0, 0, ...] * 2, np.exp(x[0, 0]), x[int(y[0, 0]) :],
    x[y.argmin()], x[:, :1] * y[:0, :1].T,
"""


@pytest.mark.parametrize("line", USES.strip().splitlines(), ids=lambda line: line.strip()[:30])
def test_uses(line):
    for expression in ast.parse(line.strip(), mode="eval").body.elts:
        use = eval(with_source(f"lambda x, y: {ast.unparse(expression)}", "eval"), MODULES)
        with np.errstate(all="ignore"):
            expected = use(grid(), grid() * 2)
        try:
            with np.errstate(all="ignore"):
                assert_alike(tc.fuse(lambda x: use(x, x * 2))(grid()), expected)  # noqa: B023
        except Exception as error:
            error.add_note(ast.unparse(expression))
            raise


@pytest.mark.parametrize(
    "mistake",
    [
        lambda y: y + y.T,
        lambda y: y[3],
        lambda y: y[0, 0, 0],
        lambda y: y["a"],
        lambda y: y.sum(axis=2),
        lambda y: y.transpose(0, 0),
        lambda y: y.swapaxes(0, 2),
        lambda y: y & 1,
        lambda y: y + "a",
        lambda y: bool(y > 0),
        lambda y: y.astype(int) ** -1,
        lambda y: y.astype(np.int32) + 2**40,
        lambda y: y.astype("nothing"),
        lambda y: y.__iadd__(y[:, None]),
        lambda y: y.astype(np.int32).__iadd__(0.5),
        lambda y: y.nothing,
        lambda y: y[:0].max(),
        lambda y: hash(y),
        lambda y: np.where(y > 0, y, y.T),
        lambda y: np.clip(y, y.T, 3),
        lambda y: np.exp(y, y, y),
    ],
)
def test_an_error_is_numpys_and_points_at_the_line(mistake):
    with pytest.raises(Exception) as expected:
        mistake(grid() * 2)
    with pytest.raises(Exception) as got:
        tc.fuse(lambda x: mistake(x * 2))(grid())
    assert type(got.value) is type(expected.value)
    assert str(got.value) == str(expected.value)
    ours = [f for f in traceback.extract_tb(got.tb) if f.filename == __file__]
    assert ours[-1].lineno == mistake.__code__.co_firstlineno


def test_errstate_is_obeyed():
    @tc.fuse
    def strict(x):
        with np.errstate(divide="raise"):
            return 1 / (x - 1)

    with pytest.raises(FloatingPointError):
        strict(grid())


def test_a_changed_global_or_closure_is_seen(monkeypatch):
    offset = np.zeros(4)
    fused = tc.fuse(lambda x: scaled(x) + offset)
    assert np.array_equal(fused(grid()), 2 * grid())
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    offset += 1
    assert np.array_equal(fused(grid()), 3 * grid() + 1)


@pytest.mark.parametrize("length", [10, 100_000])
def test_an_array_that_changes_unseen_counts_as_it_was(length):
    def reuse(x):
        scratch = np.ones(length)
        first = x * scratch
        scratch[:] = 2
        raw = np.asarray(first)
        second = first + scratch
        raw[:] = 9
        flat = x.flat
        third = x + 1
        flat[:] = 0
        return first, second, third

    assert_alike(tc.fuse(reuse)(np.arange(length * 1.0)), reuse(np.arange(length * 1.0)))


def test_writes_reach_views_inputs_and_aliases():
    def write(x, alias):
        y = x * 2
        view, before = y[1:], alias + 0
        view += 1
        x -= y
        x.real = x + 1
        total = before.sum()
        kept = total
        total += 1
        return y, view, before, alias * 1, x, kept, total

    ours, theirs = grid(), grid()
    got = tc.fuse(write)(ours, ours[::-1])
    assert_alike(got, write(theirs, theirs[::-1]))
    assert got[4] is ours and got[1].base is got[0]


def test_results_in_any_container_are_real_arrays():
    @tc.fuse
    def everything(x, pair):
        loop = [x + 1]
        loop.append(loop)
        return Pair(x, pair[0] * 2), {"k": [x - 1]}, Record(x * x), SimpleNamespace(v=-x), loop

    x = grid()
    pair, mapping, record, namespace, loop = everything(x, (x, 1))
    arrays = [*pair, mapping["k"][0], record.value, namespace.v, loop[0]]
    assert_alike(arrays, [x, x * 2, x - 1, x * x, -x, x + 1])
    assert type(pair) is Pair and pair.first is x and loop[1] is loop


@pytest.mark.parametrize("fails", [False, True])
def test_what_escapes_is_a_real_array(fails):
    class Model:
        @tc.fuse
        def step(self, x):
            self.cache = x * 2
            if fails:
                raise KeyError

    model, x = Model(), grid()
    with pytest.raises(KeyError) if fails else np.errstate():
        model.step(x)
    x[:] = 0
    model.cache += 1
    assert_alike(
        [model.cache * 1, np.exp(-model.cache), scaled(model.cache)],
        [2 * grid() + 1, np.exp(-2 * grid() - 1), 4 * grid() + 2],
    )


def test_recursion_and_nesting():
    @tc.fuse
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    @tc.fuse
    def closes_over(x):
        y = x + 1
        return tc.fuse(lambda z: z * y)(np.full(4, 2.0)) + y

    assert_alike(power(grid(), 9), grid() ** 9)
    assert_alike(closes_over(grid()), 3 * (grid() + 1))


def test_threads_around_and_inside():
    @tc.fuse
    def shares_out(x):
        y = x + 1
        with ThreadPoolExecutor(4) as inner:
            return sum(inner.map(lambda k: (y * k)[[0, 1, 2]] + y, range(8)))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: shares_out(grid() * k), range(12)))
    assert_alike(results, [36 * (grid() * k + 1) for k in range(12)])


def test_other_arguments_pass_untouched(tmp_path):
    mapped = np.memmap(tmp_path / "x", np.float64, "w+", shape=(3, 4))
    mapped[:] = grid()
    for x in (
        3,
        2.5,
        np.float32(1),
        np.array(2.0),
        pd.Series([1.0]),
        np.ma.array([1.0], mask=True),
        np.arange(3),
        grid() * 1j,
    ):
        assert_alike(scaled(x, shift=1), x * SCALE + 1)
    assert np.array_equal(scaled(mapped), 2 * grid())


def test_it_is_still_a_function():
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Scale and shift.")
    assert str(inspect.signature(scaled)) == "(x, *, shift=0.0)"
    assert pickle.loads(pickle.dumps(scaled)) is scaled
    with pytest.raises(TypeError, match="fuse: function must be callable, got int"):
        tc.fuse(3)


def test_broadcasting_over_more_than_32_axes():
    x, y = np.arange(2).reshape((2,) + (1,) * 39), np.arange(3)
    with tc.profile():
        assert np.array_equal(tc.fuse(lambda x, y: (x + y) ** y)(x, y), (x + y) ** y)
