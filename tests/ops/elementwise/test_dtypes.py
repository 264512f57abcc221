"""Result dtypes, and the casts into and out of the kernels."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import checks, layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import IN_NUMPY, ROWS, case_of, each, each_op, function

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(code) for code in "efd"]
REALS = [np.dtype(bool), *INTEGERS, *FLOATS]
# longlong is int64 under another type number.
NUMBERS = [*REALS, *map(np.dtype, ["longlong", "longdouble", "complex64", "complex128"])]
SCALARS = [True, 3, -1, 2**31, 2**40, 2**63, 2**70, 0.1, 2.0, 1j]
SCALARS += [np.float32(2), np.float64(0.1), np.int64(3), np.uint8(3), np.array(0.1)]


def small(dtype, shift=0):
    return np.roll([0, 1, 2, 3, 5], shift).astype(dtype)


def rows(*promotions):
    return [case for case in ROWS if case.op.promotion in promotions and case.op.home != "integer"]


def assert_like_numpy(ours, theirs, arguments, exact=True):
    note = ", ".join(repr(a) for a in arguments)
    try:
        with np.errstate(all="ignore"):
            expected = theirs(*arguments)
    except (TypeError, ValueError, OverflowError, AttributeError) as error:
        kinds = (TypeError, ValueError, OverflowError, AttributeError)
        with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
            ours(*arguments)
        return
    got = ours(*arguments)
    assert type(got) is type(expected), note
    got, expected = np.asarray(got), np.asarray(expected)
    if expected.dtype.char not in "efdFD" or (exact and not any(map(np.iscomplexobj, arguments))):
        assert_same_bits(got, expected, note=note)
    else:
        tolerance = 8 * float(np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(got, expected, tolerance, 1e-37, err_msg=note, strict=True)


def assert_like_ufunc(op, *arguments):
    assert_like_numpy(function(op), getattr(np, op.numpy_func), arguments, exact=op.ulp == 0)


@each_op(IN_NUMPY)
def test_every_combination_of_dtypes(op):
    for dtypes in itertools.product(NUMBERS, repeat=op.arity):
        assert_like_ufunc(op, *(small(dtype, i) for i, dtype in enumerate(dtypes)))


@each_op(op for op in IN_NUMPY if op.arity == 2)
def test_python_scalars_are_weak_and_numpy_scalars_are_not(op):
    for dtype, scalar in itertools.product(NUMBERS, SCALARS):
        assert_like_ufunc(op, small(dtype), scalar)
        assert_like_ufunc(op, scalar, small(dtype))


@each_op(IN_NUMPY)
def test_scalars_alone(op):
    for scalars in itertools.product([True, 3, 0.3, np.float32(2), np.int8(3)], repeat=op.arity):
        assert_like_ufunc(op, *scalars)


@each_op(op for op in IN_NUMPY if op.result == "bool" and op.arity == 2)
def test_comparisons_of_mixed_integers_are_exact(op, cpu_backend):
    for first, second in itertools.permutations(["int32", "uint32", "int64", "uint64"], 2):
        assert_like_ufunc(
            op, samples.special_values(first)[:, None], samples.special_values(second)
        )


@each_op(op for op in IN_NUMPY if op.promotion == "logical")
def test_logic_on_numbers_tests_for_nonzero(op, backend):
    for dtype in ("float32", "float64", "int32", "int64"):
        values = samples.special_values(dtype)
        assert_like_ufunc(op, *(values[:, None], values)[: op.arity])


def test_where_and_clip_promote_as_numpy():
    condition = small(bool)
    operands = [small(dtype, i) for i, dtype in enumerate(NUMBERS)] + [True, 3, 2.5, np.float32(2)]
    for x, y in itertools.product(operands, repeat=2):
        assert_like_numpy(tc.where, np.where, (condition, x, y))
        for dtype in ("float32", "int32", "uint8"):
            assert_like_numpy(tc.clip, np.clip, (small(dtype), x, y))
    for dtype in NUMBERS:
        assert_like_numpy(tc.where, np.where, (small(dtype), small("f4", 1), 0))


def test_dates_strings_and_objects_go_to_numpy():
    days, words = np.array(["2020-02-28", "NaT"], "M8[D]"), np.array(["a", "b"])
    for name, arguments in [
        ("add", (days, np.timedelta64(2, "D"))),
        ("subtract", (days, days[0])),
        ("add", (words, "c")),
        ("less", (words, "b")),
        ("where", ([True, False], words, "z")),
        ("multiply", (np.array([2**70, 3], object), 2)),
    ]:
        got, expected = getattr(tc, name)(*arguments), getattr(np, name)(*arguments)
        np.testing.assert_array_equal(got, expected, strict=True)


@each(case for case in rows("scipy", "real", "tuned", "common") if case.op.name != "power_uniform")
@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_functions_that_numpy_lacks(case, dtype):
    arrays = [small(dtype, i) * dtype.type(7) for i in range(len(case.inputs))]
    got = case(*arrays)
    if case.op.promotion == "common" and dtype.kind in "iu":
        expected = np.maximum(*arrays, 0) if len(arrays) == 1 else arrays[0] * arrays[1] + arrays[2]
        assert_same_bits(got, expected)
    elif dtype == np.float16 and case.op.promotion != "scipy":
        assert_same_bits(got, case(*(a.astype(np.float32) for a in arrays)).astype(np.float16))
    else:
        computed = np.float32 if dtype == np.float32 else np.float64
        assert got.dtype == computed
        assert_same_bits(got, case(*(a.astype(computed) for a in arrays)))


@each(case for case in rows("scipy", "real", "tuned", "common") if case.op.name != "power_uniform")
@pytest.mark.parametrize("dtype", ["complex64", "longdouble", "U3"])
def test_dtypes_with_neither_kernel_nor_fallback(case, dtype):
    if dtype == "longdouble" and np.dtype(dtype).itemsize == 8:
        pytest.skip("longdouble is float64 here")
    with pytest.raises(TypeError):
        case(*(small(dtype) for _ in case.inputs))


@pytest.mark.parametrize(
    ("name", "arguments", "dtype"),
    [
        ("fma", (small("f4"), 2.0, 1), "f4"),
        ("fma", (small("f4"), small("f8"), 1), "f8"),
        ("fma", (small("f4"), np.float64(2), 1), "f8"),
        ("fma", (small("f4"), small("i4"), 1), "f8"),
        ("fma", (small("i4"), 2, 1), "i4"),
        ("fma", (small("i4"), small("u4"), 1), "i8"),
        ("fma", (small("i4"), 0.5, 1), "f8"),
        ("fma", (small("f2"), small("f4"), 1), "f4"),
        ("lerp", (small("f4"), 2, 0.5), "f4"),
        ("lerp", (0, 1, small("f4")), "f4"),
        ("lerp", (small("f4"), small("f8"), 0.5), "f8"),
        ("lerp", (small("i4"), 8, 0.5), "f8"),
    ],
)
def test_mixed_arguments_of_fma_and_lerp(name, arguments, dtype):
    a, b, c = (np.asarray(x, dtype) for x in arguments)
    expected = a * b + c if name == "fma" else a + c * (b - a)  # exact on these values
    assert_same_bits(getattr(tc, name)(*arguments), expected)


@pytest.mark.parametrize("name", ["leaky_relu", "elu"])
@pytest.mark.parametrize("parameter", [2, 2.0, np.float64(2), np.int64(2)], ids=repr)
def test_a_parameter_never_widens_the_result(name, parameter):
    arrays = (np.float32([-1, 1]),)
    case = case_of(name, "float32")._replace(scalars=(parameter,))
    checks.assert_right(case, case(*arrays), arrays)


def awkward(dtype):
    """Values of `dtype` that a careless cast gets wrong, more than fill one block."""
    values = samples.special_values(dtype)
    rng = np.random.default_rng(0)
    if dtype.kind == "f":
        noise = rng.standard_normal(9000) * 100
    else:
        noise = rng.integers(0, 256, 9000 * dtype.itemsize, np.uint8)
        noise = noise % 2 if dtype.kind == "b" else noise.view(dtype)
    return np.concatenate([values, noise.astype(dtype)])


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_casts_of_arguments(dtype, cpu_backend):
    x = awkward(dtype)
    for partner in ("float32", "float64", "int32", "uint32", "int64"):
        for layout in (np.copy, layouts.strided, layouts.swapped, layouts.field):
            assert_like_numpy(tc.multiply, np.multiply, (layout(x), np.ones(len(x), partner)))


@pytest.mark.parametrize("source", ["bool", "int32", "uint32", "int64", "float32", "float64"])
def test_casts_into_out(source, backend):
    x = awkward(np.dtype(source))
    name = "logical_not" if source == "bool" else "negative"
    for target in (t for t in NUMBERS if np.can_cast(source, t, "same_kind")):
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(x).astype(target)
        for layout in (np.copy, layouts.strided, layouts.swapped):
            out = layout(np.ones_like(expected))
            assert getattr(tc, name)(x, out=out) is out
            assert_same_bits(out.astype(target), expected, [x])


def test_out_does_not_choose_the_kernel(backend):
    (x,) = samples.dense(case_of("sin", "float32"), 1000)
    assert_same_bits(tc.sin(x, out=np.empty(1000)), tc.sin(x).astype(np.float64))
    assert tc.add(np.int32([2**31 - 1]), 1, out=np.empty(1, np.int64)) == [-(2**31)]


def test_threaded_casts(backend, threads):
    x, y = (np.resize(awkward(np.dtype(dtype)), 500_001) for dtype in ("int16", "uint32"))
    with threads(3):
        got = tc.subtract(x, y, out=np.empty(len(x), np.float32))
    assert_same_bits(got, (x - y).astype(np.float32))
