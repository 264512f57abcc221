"""Every swapped function against NumPy, on special values: the same warnings, and no others."""

import itertools
import sys

import numpy
import pytest

import trueno_cy.numpy as np
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.programs import run
from trueno_cy._ops.reduce.table import Reducer
from trueno_cy.numpy._wrappers import NumpyWrapper

SWAPPED = {
    value.__name__: value
    for module in (np, np.linalg)
    for value in (getattr(module, name) for name in module.__all__)
    if isinstance(value, NumpyWrapper)
}
UFUNCS = sorted(n for n, f in SWAPPED.items() if isinstance(f, numpy.ufunc) and n != "matmul")
PRODUCTS = ["dot", "matmul", "outer", "cov", "corrcoef"]
OF_THE_TABLE = {n for n, f in SWAPPED.items() if isinstance(f._record.row, Reducer)}
REDUCTIONS = sorted(OF_THE_TABLE - {*PRODUCTS} | {"cumsum", "cumprod"})
REALS = ["float32", "float64"]
INTEGERS = ["int32", "uint32", "int64"]


def special_values(dtype):
    if dtype in INTEGERS:
        limits = numpy.iinfo(dtype)
        values = [0, 1, 2, 7, limits.max, *([-1, -7, limits.min] if limits.min else [])]
        return numpy.array(values, dtype)
    limits = numpy.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, 1e4, limits.max, numpy.inf]
    return numpy.array([*sizes, *(-float(size) for size in sizes), numpy.nan], dtype)


def dtypes_of(name):
    ufunc = SWAPPED[name].__wrapped__
    codes = {types[0] for types in ufunc.types}
    return [dtype for dtype in REALS + INTEGERS if numpy.dtype(dtype).char in codes]


def can_run(name, arguments):
    return name != "power" or arguments[1].dtype.kind == "f" or (arguments[1] >= 0).all()


def is_false_alarm(text, result):
    """Whether it comes from a step inside one of NumPy's loops, and not from the result."""
    if text in ("invalid value encountered in dot", "invalid value encountered in matmul"):
        return not numpy.isnan(result).any()  # BLAS multiplies an infinity by its padding
    if text in ("underflow encountered in cos", "underflow encountered in exp"):
        return not (numpy.abs(result) < numpy.finfo(result.dtype).tiny).any()
    # A subnormal number to the power 1 is exact.
    return text == "underflow encountered in power" and result.size == 3 and result.all()


def mismatch(name, *arguments, **keywords):
    """Return a description, or nothing if the warnings agree."""
    found, results = [], []
    for function in (SWAPPED[name], SWAPPED[name].__wrapped__):
        copies = {
            id(x): x.copy() for x in (*arguments, *keywords.values()) if type(x) is numpy.ndarray
        }
        given = [copies.get(id(x), x) for x in arguments]
        named = {key: copies.get(id(x), x) for key, x in keywords.items()}
        result, warnings = outcome_of(function, *given, **named)
        found.append(set(warnings))
        results.append(result)
    ours, theirs = found
    excused = {warning for warning in theirs if is_false_alarm(warning[1], results[1])}
    return [] if theirs - excused <= ours <= theirs else [(arguments, keywords, ours, theirs)]


@pytest.mark.parametrize("name", UFUNCS)
def test_each_combination_of_special_values(name, cpu_backend):
    wrong = []
    for dtype in dtypes_of(name):
        for values in itertools.product(special_values(dtype), repeat=SWAPPED[name].nin):
            arrays = [numpy.full(3, value) for value in values]
            if can_run(name, arrays):
                wrong += mismatch(name, *arrays)
                if name == "power":
                    wrong += mismatch(name, arrays[0], values[1])
    assert wrong == []


@pytest.mark.slow
def test_special_values_where_numpy_calls_the_c_library():
    """NumPy's loops for AVX-512 report fewer underflows than those of other CPUs."""
    found = numpy.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    test = f"{__file__}::test_each_combination_of_special_values"
    run(sys.executable, "-m", "pytest", "-q", test, NPY_DISABLE_CPU_FEATURES=" ".join(found))


def ordinary(rng, name, dtype, size):
    low, high = (1.1, 3) if name == "arccosh" or dtype in INTEGERS else (0.2, 0.9)
    return rng.uniform(low, high, size).astype(dtype)


@pytest.mark.parametrize("name", UFUNCS)
def test_special_values_anywhere_on_any_thread(name, cpu_backend, threads):
    rng, wrong = numpy.random.default_rng(list(name.encode())), []
    for dtype, size in itertools.product(dtypes_of(name), [1, 70, 300, 2500, 40_000]):
        arrays = [ordinary(rng, name, dtype, size) for _ in range(SWAPPED[name].nin)]
        places = rng.integers(size, size=3)
        for array in arrays:
            array[places] = rng.choice(special_values(dtype), 3)
        if not can_run(name, arrays):
            continue
        with numpy.errstate(all="ignore"):
            out = SWAPPED[name].__wrapped__(*arrays)
        in_place = arrays[0] if out.dtype == dtype else out
        forms = [{}, {"out": in_place}, {"out": out, "where": rng.random(size) < 0.5}]
        with threads(3), watching() as watcher:
            for keywords in forms:
                wrong += mismatch(name, *arrays, **keywords)
        assert watcher.fallbacks == [] or dtype in INTEGERS
    assert wrong == []


def sprinkled(rng, dtype, shape, values):
    array = rng.uniform(0.9, 1.1, shape).astype(dtype)
    for value in values:
        array.flat[rng.integers(array.size)] = value
    return array


def troubles(dtype):
    """Values whose errors do not depend on the order of the terms."""
    inf, nan = numpy.inf, numpy.nan
    return [(), (nan,), (inf,), (-inf,), (inf, -inf), (inf, inf), (0,), (nan, nan, 0)]


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name, cpu_backend, threads):
    rng, wrong = numpy.random.default_rng(list(name.encode())), []
    for dtype, shape in itertools.product(REALS, [(2,), (9, 2), (3, 7000)]):
        arrays = [sprinkled(rng, dtype, shape, values) for values in troubles(dtype)]
        if name == "prod" and shape[-1] > 100:
            arrays = [numpy.where(numpy.abs(x - 1) < 0.2, 1, x) for x in arrays]
        arrays.append(numpy.full(shape, numpy.inf, dtype))
        if name.startswith("nanarg"):  # for which a slice of NaN is an error
            arrays = [x for x in arrays if not numpy.isnan(x).any() or shape[-1] > 2]
        else:
            arrays.append(sprinkled(rng, dtype, shape, ()))
            arrays[-1][..., 0] = numpy.nan
            arrays.append(numpy.full(shape, numpy.nan, dtype))
        if name in ("sum", "nansum", "prod", "cumsum", "norm"):
            arrays.append(numpy.full(shape, numpy.finfo(dtype).max, dtype))
        with threads(3), watching() as watcher:
            for array, axis in itertools.product(arrays, [None, 0, -1]):
                wrong += mismatch(name, array, axis=axis)
        assert watcher.fallbacks == []
    assert wrong == []


@pytest.mark.parametrize("name", [n for n in REDUCTIONS if "min" not in n and "max" not in n])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_reductions_of_too_little(name, dtype):
    wrong = []
    for shape, axis in itertools.product([(0,), (0, 3), (3, 0), (1,), (2, 3)], [None, 0]):
        array = numpy.arange(numpy.prod(shape), dtype=dtype).reshape(shape)
        for keywords in [{"ddof": n} for n in (0, 1, 2, 9)] if name[-3:] in "varstd" else [{}]:
            with watching() as watcher:
                wrong += mismatch(name, array, axis=axis, **keywords)
            assert watcher.fallbacks == []
    assert wrong == []


@pytest.mark.parametrize("dtype", REALS)
def test_rounding(dtype, cpu_backend):
    cases = itertools.product(["round", "around"], special_values(dtype), [0, 2, -2])
    wrong = [mismatch(name, numpy.full(3, value), decimals) for name, value, decimals in cases]
    assert not any(wrong)


def test_weighted_counts(cpu_backend):
    bins = numpy.zeros(2, int)
    pairs = itertools.product(special_values("float64"), repeat=2)
    assert not any(mismatch("bincount", bins, numpy.array(pair)) for pair in pairs)


@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name, cpu_backend, threads):
    rng, wrong = numpy.random.default_rng(list(name.encode())), []
    # NumPy does not see the flags of its BLAS's threads, so these stay small enough for one.
    for dtype, shape in itertools.product(REALS, [(3,), (2, 2), (5, 5), (32, 32)]):
        pairs = [
            (sprinkled(rng, dtype, shape, values), sprinkled(rng, dtype, shape, ()))
            for values in troubles(dtype)
        ]
        pairs.append((numpy.full(shape, numpy.inf, dtype), numpy.zeros(shape, dtype)))
        pairs.append((numpy.ones(shape, dtype), pairs[0][0]))
        if name not in ("cov", "corrcoef"):
            pairs.append((numpy.full(shape, numpy.finfo(dtype).max, dtype),) * 2)
        with threads(3), watching() as watcher:
            for pair in pairs:
                wrong += mismatch(name, *pair)
        assert watcher.fallbacks == []
    assert wrong == []


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
@pytest.mark.parametrize("shape", [(0,), (1,), (3, 0), (3, 1)])
def test_covariances_of_too_little(name, shape):
    with watching() as watcher:
        assert mismatch(name, numpy.ones(shape)) == []
    assert watcher.fallbacks == []


@pytest.mark.parametrize("dtype", REALS)
def test_the_other_functions(dtype, cpu_backend):
    x, wrong = special_values(dtype), []
    for limit in [1.0, 1e300, numpy.inf, numpy.nan]:
        wrong += mismatch("ascontiguousarray", numpy.full((9, 9), limit).T, dtype)
        wrong += mismatch("clip", x, 0, limit) + mismatch("where", x > 1, x, limit)
    for name, value in itertools.product(["eigh", "eigvalsh"], x[numpy.isfinite(x)]):
        wrong += mismatch(name, numpy.full((3, 3), value))
    assert wrong == []


@pytest.mark.parametrize("size", [3, 300, 20_000])
@pytest.mark.parametrize("value", [1.0, 1e-6, 1e5, 1e-300, 1e300, numpy.inf, numpy.nan])
def test_casts(size, value, cpu_backend):
    x, single, wrong = numpy.full(size, value), numpy.ones(size, "float32"), []
    wrong += mismatch("add", single, value) + mismatch("less", single, value)
    wrong += mismatch("add", x, 0, dtype="float32") + mismatch("absolute", x, dtype="float32")
    wrong += mismatch("add", x, 0, dtype="int32", casting="unsafe")
    for dtype, mask in itertools.product(
        ["float32", "float16", "int32"], [True, single > 0, single < 0]
    ):
        out = numpy.zeros(size, dtype)
        wrong += mismatch("negative", x, out=out, where=mask, casting="unsafe")
        if 1e-30 < value < 1e30:
            wrong += mismatch("negative", single * value, out=out, where=mask, casting="unsafe")
    assert wrong == []
