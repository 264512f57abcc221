"""`Vector` adds a backend to an array, and no arithmetic."""

import copy
import operator
import pickle

import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy import Vector
from trueno_cy._interop import vector
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.matmul import api as products
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization

A, B = np.float32([1.5, -2, 3]), np.float32([2, 4, 3])
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITS = ["and_", "or_", "xor", "lshift", "rshift"]


def check(result, expected, backend="scalar"):
    assert (type(result), result.backend) == (Vector, backend)
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(np.asarray(result), expected, rtol=3e-7)


def test_lists_become_float32_and_arrays_stay_as_they_are():
    for data in ([1, 2], (0.5, 1e300), range(2), [True], []):
        assert Vector(data).dtype == np.float32
    doubles = np.arange(6.0)[::2]
    v = Vector(doubles)
    assert np.asarray(v) is doubles
    assert not np.shares_memory(np.array(v), doubles)
    assert np.asarray(v, np.int32).tolist() == v.tolist() == list(v) == [0, 2, 4]
    assert (len(v), v.shape, v[-1]) == (3, (3,), 4)


def test_methods_are_the_functions():
    v = Vector(A, "scalar")
    check(v.relu(), np.maximum(A, 0))
    check(v.add(Vector(B, tc.get_backend())), A + B)
    check(v.add([2, 4, 3]), A + B)
    check(v.clip(0, 2), np.clip(A, 0, 2))
    check(v.leaky_relu(negative_slope=0.5), np.float32([1.5, -1, 3]))
    check(v.softmax(), np.exp(A) / np.exp(A).sum())
    check((v > 0).where(v, 0), np.float32([1.5, 0, 3]))
    check(Vector(np.int32([7]), "scalar").popcount(), np.int32([3]))
    assert (v.dot(Vector(B)), v.sum(), v.argmin(), v.minmax(), v.norm(1)) == (
        4,
        2.5,
        1,
        (-2, 3),
        6.5,
    )
    assert v @ v == A @ v == 15.25
    check(np.eye(3, dtype=np.float32) @ v, A)
    assert type(v.sum()) is np.float32


def test_every_function_of_a_vector_is_a_method():
    modules = (
        elementwise,
        tc.integer,
        reductions,
        normalization,
        products,
    )
    assert [n for module in modules for n in module.__all__ if not hasattr(Vector, n)] == []


@pytest.mark.parametrize("name", [*ARITHMETIC, *BITS, "eq", "ne", "lt", "le", "gt", "ge"])
def test_operators_with_the_vector_on_either_side(name):
    apply = getattr(operator, name)
    a, b = (np.int32([5, 2, 3]), np.int32([1, 4, 3])) if name in BITS else (np.abs(A), B)
    v = Vector(a, "scalar")
    check(apply(v, Vector(b)), apply(a, b))
    for other in (b, 2, b[0]):
        check(apply(v, other), apply(a, other))
        check(apply(other, v), apply(other, a))


@pytest.mark.parametrize("name", ARITHMETIC + BITS)
def test_operators_in_place(name):
    apply = getattr(operator, f"i{name.rstrip('_')}")
    a = np.int32([5, 2, 3]) if name in BITS else A.copy()
    v, expected = Vector(a), apply(a.copy(), 2)
    assert apply(v, 2) is v
    assert np.array_equal(a, expected)


def test_unary_operators_indexing_and_out():
    v = Vector(A.copy(), "scalar")
    check(-v, -A), check(+v, A), check(abs(v), abs(A)), check(~(v > 0), A <= 0)
    check(v[1:], A[1:]), check(v[v > 0], A[A > 0]), check((1, 2, 3) - v, np.float32([-0.5, 4, 0]))
    v[v < 0] = 7
    assert v.square(out=v) is v
    assert v.tolist() == [2.25, 49, 9]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(v == v)


def test_the_backend_is_pinned(backend, monkeypatch):
    monkeypatch.setitem(vector._FUNCTIONS, "add", lambda *arguments: tc.get_backend())
    v = Vector(A)
    with tc.use_backend("scalar"):
        assert v.add(1) == 1 + v == v.backend == Vector(v).backend == backend
        assert Vector(v, "scalar") + v == tc.get_backend() == "scalar"


def test_calls_are_recorded_at_the_users_line():
    with tc.trace() as trace:
        (Vector(A) * 2).sum()
    assert [(call.name, call.filename) for call in trace] == [
        ("multiply", __file__),
        ("sum", __file__),
    ]


def test_functions_take_vectors():
    v = Vector(A)
    assert np.array_equal(tc.add(v, v), A + A)
    assert type(tc.cumsum(v)) is np.ndarray
    assert (tc.sum(v), tc.std(v), tc.dot(v, v), np.mean(v)) == (2.5, tc.std(A), 15.25, tc.mean(A))


def test_repr_copy_and_pickle():
    v = Vector([1, 2], "scalar")
    for same in (v, copy.deepcopy(v), pickle.loads(pickle.dumps(v))):
        assert repr(same) == "Vector([1., 2.], dtype=float32, backend='scalar')"


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: Vector([[1]]), tc.ShapeError, r"data must have one dimension, got shape \(1, 1\)"),
        (lambda: Vector(1.0), tc.ShapeError, "data must have one dimension"),
        (lambda: Vector(["1"]), TypeError, "data has dtype <U1"),
        (lambda: Vector([1j]), TypeError, "data has dtype complex128"),
        (lambda: Vector(np.ma.masked_all(1)), TypeError, "data is a masked array"),
        (lambda: Vector(A, "abacus"), tc.InvalidInputError, "abacus"),
        (lambda: Vector(A) + Vector([1, 2]), tc.ShapeError, r"\(3,\) and x2 of shape \(2,\)"),
        (lambda: Vector(A) + "1", TypeError, "unsupported operand"),
    ],
)
def test_misuse(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


def test_a_backend_that_the_machine_lacks():
    lacking = next(name for name in ("neon", "avx2") if name not in tc.available_backends())
    with pytest.raises(tc.BackendUnavailableError, match=lacking):
        Vector(A, lacking)
