"""`einsum`, `tensordot` and `cross` against NumPy. Small integers make every sum exact."""

import math
import tracemalloc

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, steps, strided
from trueno_cy._ops.einsum import plan

DTYPES = ("float32", "float64", "int32", "int64", "uint32", "complex64", "complex128")
# Earlier releases take other steps with `optimize`, and their `dot` gives no warning.
IS_RECENT = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
# Between them, these reach every method.
CASES = [
    ("ij,ij->i", {"i": 70, "j": 3}),
    ("ij,ij->i", {"i": 70, "j": 37}),
    ("ij,ij->i", {"i": 9, "j": 300}),
    ("ij,ij->j", {"i": 200, "j": 19}),
    ("ij,ij->j", {"i": 1100, "j": 3}),
    ("ij,ij", {"i": 70, "j": 90}),
    ("ij,ji", {"i": 70, "j": 90}),
    ("ij,j", {"i": 70, "j": 50}),
    ("nji,nj->ni", {"n": 40, "i": 7, "j": 6}),
    ("nij,nj->ni", {"n": 150, "i": 4, "j": 4}),
    ("ij,i", {"i": 70, "j": 50}),
    ("i,j", {"i": 33, "j": 50}),
    ("ij,jk->ki", {"i": 33, "j": 40, "k": 20}),
    ("ij,jk->k", {"i": 33, "j": 40, "k": 20}),
    ("nij,njk->nik", {"n": 50, "i": 3, "j": 3, "k": 3}),
    ("ijn,jkn->ikn", {"n": 20, "i": 5, "j": 18, "k": 4}),
    ("kij,nkj->nki", {"n": 60, "k": 4, "i": 5, "j": 5}),
    ("abcd,cdef", {"a": 3, "b": 12, "c": 4, "d": 6, "e": 5, "f": 7}),
    ("abcd,ebfd->acef", {"a": 3, "b": 12, "c": 4, "d": 6, "e": 5, "f": 7}),
    ("abcd,ebfd->acef", {"a": 4, "b": 2, "c": 5, "d": 3, "e": 5, "f": 7}),
    ("iij,jk->ki", {"i": 20, "j": 30, "k": 6}),
    ("ijk->j", {"i": 20, "j": 30, "k": 6}),
    ("ijj", {"i": 60, "j": 30}),
    ("e,eki,ekj->eij", {"e": 90, "k": 2, "i": 3, "j": 3}),
    ("ni,ij,nj->n", {"n": 50, "i": 9, "j": 9}),
    ("ij,jk,kl,li", {"i": 8, "j": 9, "k": 10, "l": 11}),
    ("ij,ij,ij->i", {"i": 20, "j": 90}),
]
EACH_CASE = pytest.mark.parametrize(("subscripts", "lengths"), CASES, ids=[x for x, _ in CASES])


def whole_numbers(shape, dtype="float64", seed=0):
    re, im = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return np.asarray(re + 1j * im if "complex" in dtype else re).astype(dtype)


def noise(shape, dtype="float64", seed=0):
    re, im = np.random.default_rng(seed).normal(size=(2, *shape))
    return (re + 1j * im if "complex" in dtype else re).astype(dtype)


def operands_for(subscripts, lengths, dtype="float64", make=whole_numbers):
    terms = subscripts.partition("->")[0].split(",")
    return [make([lengths[x] for x in term], dtype, seed) for seed, term in enumerate(terms)]


def assert_like_numpy(name, *arguments, module=tc, **keywords):
    got = getattr(module, name)(*arguments, **keywords)
    expected = getattr(np, name)(*arguments, **keywords)
    assert (type(got), steps(np.asarray(got))) == (type(expected), steps(np.asarray(expected)))
    np.testing.assert_array_equal(got, expected, strict=True)


def einsum_fallbacks(watcher):
    return [reason for name, reason in watcher.fallbacks if name in ("einsum", "tensordot")]


@EACH_CASE
def test_each_dtype_on_each_backend(subscripts, lengths, cpu_backend):
    with watching() as watcher:
        for dtype in DTYPES:
            assert_like_numpy("einsum", subscripts, *operands_for(subscripts, lengths, dtype))
    assert einsum_fallbacks(watcher) == []


@EACH_CASE
def test_each_layout_and_option(subscripts, lengths):
    first, *others = operands = operands_for(subscripts, lengths)
    for layout in LAYOUTS.values():
        assert_like_numpy("einsum", subscripts, layout(first), *others)
        assert_like_numpy("einsum", subscripts, *map(layout, operands))
    for keywords in (
        {"optimize": True},
        {"order": "F"},
        {"order": "C", "casting": "unsafe"},
        {"dtype": "D"},
        {"optimize": "optimal"},
    ):
        assert_like_numpy("einsum", subscripts, *operands, **keywords)
    for dtypes in ("bb", "fi", "?h", "Fd"):
        mixed = [x.astype(dtypes[min(i, 1)]) for i, x in enumerate(operands)]
        assert_like_numpy("einsum", subscripts, *mixed)


@pytest.mark.parametrize("limit", [1 << 22, 256])
def test_random_equations(limit, monkeypatch):
    monkeypatch.setattr(plan, "_TEMPORARY_BYTES", limit)
    rng, layouts = np.random.default_rng(limit), list(LAYOUTS.values())
    for trial in range(250):
        lengths = dict(zip("abcdE", rng.choice([1, 2, 3, 5, 18], 5).tolist(), strict=True))
        terms = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(1 + trial % 4)]
        used = sorted(set("".join(terms)))
        output = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        operands = []
        for term in terms:
            own = {x: 1 if rng.random() < 0.1 else n for x, n in lengths.items()}
            array = whole_numbers([own[x] for x in term], DTYPES[trial % 7], trial)
            operands.append(rng.choice(layouts)(array) if term else array)
        assert_like_numpy("einsum", f"{','.join(terms)}->{output}", *operands)
        if IS_RECENT:
            assert_like_numpy("einsum", f"{','.join(terms)}->{output}", *operands, optimize=True)


@EACH_CASE
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_same_bits_on_any_backend_and_threads_and_for_a_view(subscripts, lengths, dtype, threads):
    operands = operands_for(subscripts, lengths, dtype, noise)
    with tc.use_backend("scalar"):
        expected = tc.einsum(subscripts, *operands).tobytes()
    for backend in set(CPU_BACKENDS) - {tc.Backend.SSE2}:
        with tc.use_backend(backend), threads(3):
            assert tc.einsum(subscripts, *operands).tobytes() == expected
    for view in (strided, LAYOUTS["padded"], LAYOUTS["unaligned"]):
        assert tc.einsum(subscripts, *map(view, operands)).tobytes() == expected


@pytest.mark.parametrize("subscripts", ["ij,ij->j", "ij,ij", "ij->j", "ij,ik", "ij,ij,ij->j"])
def test_a_long_sum_stays_accurate(subscripts):
    operands = [np.full((300_000, 2), 0.1, np.float32)] * (subscripts.count(",") + 1)
    exact = np.einsum(subscripts, *map(np.float64, operands))
    np.testing.assert_allclose(tc.einsum(subscripts, *operands), exact, 32 * 2.0**-23)


def test_ellipses_sublists_scalars_and_empty_axes():
    a, b = whole_numbers((2, 1, 3, 4)), whole_numbers((5, 4, 6))
    for module in (tc, drop_in):
        for arguments in (
            ("...ij, ...jk", a, b),
            ("i...j,k...->k...ij", a, b[:, :1, :3]),
            ("...,...", 2.5, a),
            (",i", np.float32(2), [1, 2]),
            ("Ba,aA", a[0, 0], b[0]),
            (a, [..., 0, 1], b, [..., 1, 27]),
            (a, [0, 1, 2, 3], b, np.array([1, 3, 4]), [4, 0]),
            ("ij,jk", np.ones((2, 0)), np.ones((0, 3))),
            ("ij,jk", np.ones((0, 2)), np.ones((2, 3))),
            (",".join("i" * 11), *[a[0, 0, 0]] * 11),
            ("i,i", [True, False], [True, True]),
            ("i,i", np.ones(3, object), np.ones(3, "e")),
        ):
            assert_like_numpy("einsum", *arguments, module=module)
    path = ["einsum_path", (1, 2), (0, 1)]
    assert_like_numpy("einsum", "ij,jk,lk", a[0, 0], b[0], b[1], optimize=path)


@pytest.mark.parametrize("subscripts", ["iii->i", "ijk->kij", "iji->ji", "...", "ii...->...i"])
def test_without_a_sum_the_result_is_a_view(subscripts):
    a = np.arange(27).reshape(3, 3, 3)
    for optimize in (False, True):
        view = tc.einsum(subscripts, a, optimize=optimize)
        assert view.__array_interface__ == np.einsum(subscripts, a).__array_interface__
        assert view.base is a.base
    with pytest.raises(TypeError, match="no_such"):
        tc.einsum(subscripts, a, dtype="no_such")
    a.flags.writeable = False
    assert not tc.einsum(subscripts, a).flags.writeable


@EACH_CASE
def test_out(subscripts, lengths):
    operands = operands_for(subscripts, lengths)
    expected = np.asarray(np.einsum(subscripts, *operands))
    for layout in (np.copy, strided, LAYOUTS["fortran"], LAYOUTS["swapped"], np.complex128):
        out = np.asarray(layout(np.full(expected.shape, 7.0)) if expected.ndim else 7.0)
        assert tc.einsum(subscripts, *operands, out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_out_may_be_an_operand():
    for subscripts, count in (("ij,jk", 2), ("ji", 1), ("ij,jk,kl", 3)):
        a = whole_numbers((40, 40))
        expected = np.einsum(subscripts, *[a] * count).copy()
        np.testing.assert_array_equal(tc.einsum(subscripts, *[a] * count, out=a), expected)


def test_special_values_are_numpys():
    assert not np.signbit(tc.einsum("i,i->i", [-1.0], [0.0]))
    a, signs = np.full(40, np.inf), np.tile([2.0, -1], (40, 20))
    assert np.isnan(tc.einsum("i,ij,jk->i", a, signs, signs**2)).all()
    huge = np.full((40, 40), 1e200)
    assert np.isinf(drop_in.einsum("ij,jk", huge, huge)).all()  # NumPy's is silent too
    if IS_RECENT:
        with pytest.warns(RuntimeWarning, match="overflow"):
            drop_in.tensordot(huge, huge, 1)
    with pytest.warns(RuntimeWarning, match="overflow encountered in multiply"):
        drop_in.cross(huge[:, :3] * [1, 0, 0], huge[:, :3])


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ni,ij,nj->n", [(100_000, 30), (30, 30), (100_000, 30)]),
        ("ij,ij,ij", [(100_000, 30)] * 3),
        ("ia,ja,ka,la->i", [(300, 40)] * 4),
    ],
)
def test_temporaries_stay_small(subscripts, shapes):
    operands = [np.ones(shape) for shape in shapes]
    lengths = dict(
        zip(subscripts.partition("->")[0].replace(",", ""), sum(shapes, ()), strict=True)
    )
    tracemalloc.start()
    result = tc.einsum(subscripts, *operands)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.sum() == math.prod(lengths.values())
    assert peak < (10 << 20) + (1 << 20) * tc.get_num_threads()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nothing_is_read_beyond_the_arrays(dtype, cpu_backend):
    for terms in (2, 3, 5, 9, 17):
        for rows in (16, 17, 21, 32):
            a = whole_numbers((rows, terms), dtype)
            guarded = GuardedPage(2).holding(a.ravel(), "end").reshape(a.shape)
            assert_like_numpy("einsum", "ij,ij->i", guarded, guarded)
            assert_like_numpy("einsum", "ij,ij->j", guarded, guarded)
            assert_like_numpy("einsum", "ij,ij->i", guarded[:, 1:], guarded[:, 1:])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("i$", [1]), tc.InvalidInputError, "letters"),
        (("..i", [1]), tc.InvalidInputError, "letters"),
        (("i,j", [1]), tc.InvalidInputError, "2 terms, but there are 1"),
        (("ij", [1]), tc.ShapeError, "operand 0 has 1 axes"),
        (("i->j", [1]), tc.InvalidInputError, "'j' in the output"),
        (("i->ii", [1]), tc.InvalidInputError, "'i' in the output"),
        (("...->", [1]), tc.InvalidInputError, "needs '...'"),
        (("i,i", [1, 2], [1, 2, 3]), tc.ShapeError, "axis 0 of operand 1.*length 2"),
        (("ii", [[1, 2]]), tc.ShapeError, "axis 1 of operand 0.*length 1"),
        (([1], [52]), tc.InvalidInputError, "0 to 51"),
        (([1], [0.0]), TypeError, "integers and Ellipsis"),
        (("i",), tc.InvalidInputError, "at least one array"),
    ],
)
def test_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        tc.einsum(*arguments)
    with pytest.raises((TypeError, ValueError)) as theirs:
        np.einsum(*arguments)
    with pytest.raises(theirs.type) as ours:
        drop_in.einsum(*arguments)
    assert str(ours.value) == str(theirs.value)


@pytest.mark.parametrize("axes", [0, 1, 2, ([1, 2], [0, 1]), ([2, 1], [1, 0]), (-1, 0), [[], []]])
def test_tensordot(axes):
    with watching() as watcher:
        for dtype in ("float32", "int8", "complex128"):
            a, b = whole_numbers((5, 9, 9), dtype), whole_numbers((9, 9, 4), dtype)
            for layout in LAYOUTS.values():
                assert_like_numpy("tensordot", layout(a), b, axes)
            assert_like_numpy("tensordot", a[:0], b, axes=axes)
        assert_like_numpy("tensordot", [[1, 2]], [[3.0, 4]])
        assert_like_numpy("tensordot", a, b, np.array([[1], [0]]))
    assert einsum_fallbacks(watcher) == []


def test_errors_of_tensordot():
    a = np.ones((1, 3))
    with pytest.raises(tc.ShapeError, match="differ along"):
        tc.tensordot(a, a, (0, 1))
    with pytest.raises(tc.ShapeError, match="as many"):
        tc.tensordot(a, a, ([0, 1], [0]))
    with pytest.raises(tc.InvalidInputError, match="duplicate"):
        tc.tensordot(a, a, ([0, 0], [0, 1]))
    with pytest.raises(np.exceptions.AxisError):
        tc.tensordot(a, a, 3)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_cross_has_numpys_bits(dtype, cpu_backend):
    a, b = (np.asarray(100 * noise((3, 41, 3), seed=seed), dtype) for seed in range(2))
    with watching() as watcher:
        for layout in LAYOUTS.values():
            assert_like_numpy("cross", layout(a), b)
        for pair in ((a, b[0, 0]), (a[:, :1], b[0]), (a[0, 0], [1, 2, 3]), (a[:0], b[0])):
            assert_like_numpy("cross", *pair)
        assert_like_numpy("cross", a, b, axis=0)
        assert_like_numpy("cross", a, b[0, :, :, None], 0, 1, 1)
    assert watcher.fallbacks == []


def test_the_rest_of_cross():
    assert_like_numpy("cross", [1j, 2, 3], [4, 5, 6])
    with pytest.raises(tc.ShapeError, match="3 components, got 4 and 3"):
        tc.cross(np.ones(4), np.ones(3))
    with pytest.raises(tc.ShapeError, match="broadcast"):
        tc.cross(np.ones((4, 3)), np.ones((5, 3)))
    with pytest.raises(np.exceptions.AxisError):
        tc.cross(np.ones(3), np.ones(3), axisc=1)


def test_a_dask_array_stays_lazy():
    da = pytest.importorskip("dask.array")
    a = da.ones((4, 4), chunks=2)
    for lazy in (tc.einsum("ij,jk", a, a), tc.tensordot(a, a, 1)):
        assert isinstance(lazy, da.Array)
        np.testing.assert_array_equal(lazy.compute(), np.full((4, 4), 4))


def test_a_chain_with_more_products_than_an_integer_counts():
    subscripts = "ab,bc,cd,de,ef,fg,gh,hi"
    shift = np.roll(np.eye(200), 1, axis=1)
    np.testing.assert_array_equal(tc.einsum(subscripts, *[shift] * 8), np.roll(shift, 7, axis=1))


def test_hidden_values_are_refused_but_by_the_drop_in():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    with pytest.raises(TypeError, match="masked array"):
        tc.einsum("i,i", masked, masked)
    assert drop_in.einsum("i,i", masked, masked) == np.einsum("i,i", masked, masked)


def test_the_profiler_counts_the_operands():
    a, b = np.ones((10, 20)), np.ones((20, 30))
    with tc.profile() as profiler:
        tc.einsum("ij,jk", a, b)
    stats = profiler.stats("einsum")
    assert (stats.total_flops, stats.total_bytes) == (2 * 10 * 20 * 30, 8 * (200 + 600 + 300))
