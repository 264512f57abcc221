"""Short calls that a fast path or a cached plan takes, with no slow path."""

import numpy as np
import pytest
from scipy import signal
from scipy.spatial import distance

import trueno_cy as tc
from trueno_cy._dispatch.fallback import WithFallback

A = np.random.default_rng(0).integers(1, 4, (4, 6)).astype(float)
THEIRS = {
    "cdist": distance.cdist,
    "convolve2d": signal.convolve2d,
    "correlate2d": signal.correlate2d,
}


@pytest.mark.parametrize(
    "call",
    [
        "cdist(A, A[:2])",
        "cdist(A, A[::-1, ::-1], metric='cityblock')",
        "convolve2d(A, A[:2, :3])",
        "convolve2d(A, A[:2, :3], 'same', fillvalue=2)",
        "correlate2d(A.astype(np.int16), A[:2, :3].astype(np.int16), 'same', boundary='wrap')",
        "outer(A[0], A[:, 1].astype(int))",
        "dot(A.astype(np.float32), 2.0)",
        "dot([1.0, 2.0], [3, 4])",
        "clip(A, 2, A[0], out=np.empty_like(A))",
        "sum(A.astype(np.float32), 1, np.dtype(float))",
        "angle(1 - 1j)",
        "angle([-1, 1])",
        "linalg.eigvalsh(A[:, :4], 'U')",
        "linalg.eigh(A[:, :4]).eigenvalues",
        "linalg.norm(A[0], 1)",
        "linalg.norm(A, np.inf, 1)",
        "linalg.norm(A, 'fro', keepdims=True)",
        "cumsum(A.T)",
        "cumsum(A.T, 0)",
        "cumsum(A[::-1, ::2], 1)",
        "cumsum(np.broadcast_to(A[0], A.shape), 0)",
        "cumsum(A.astype('>i4'), 1)",
        "cumsum((A + 1j)[:, ::2], 1)",
        "cumsum(A.astype(np.float16), 1)",
        "cumsum(A, dtype=np.float32)",
        "cumprod(A, 1, out=np.empty_like(A))",
        "maximum.accumulate(A[0, ::-1])",
    ],
)
def test_the_result_comes_without_the_slow_path(call, monkeypatch):
    monkeypatch.delattr(WithFallback, "_run_slow")
    name = call.partition("(")[0]
    expected = eval(call if name in THEIRS else f"np.{call}", globals() | THEIRS)
    for _ in range(2):
        result = eval(f"tc.{call}")
        np.testing.assert_allclose(result, expected, rtol=1e-13, strict=True)
        assert (type(result), result.strides) == (type(expected), expected.strides)


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("count", [1, 3, 32, 33])  # the last is too long to be packed
def test_short_inputs_are_packed_and_widened(dtype, count):
    wide = np.arange(4.0 * count).reshape(count, 4)
    narrow = (wide % 5).astype(dtype)
    for x in (narrow, narrow[0], narrow[:, :1], narrow[0, 0], narrow[::-1, ::-1], narrow.copy("F")):
        for pair in ((x, wide), (wide.copy("F"), x), (x, narrow)):
            result, expected = tc.multiply(*pair), np.multiply(*pair)
            np.testing.assert_array_equal(result, expected, strict=True)
            assert result.strides == expected.strides


def test_each_dtype_shape_and_option_has_its_own_plan():
    for dtype in ("<f8", ">f8", "f4", "i8"):
        for x in (A.astype(dtype), A.astype(dtype).T):
            for options in ({}, {"mode": "same"}, {"boundary": "wrap"}, {"fillvalue": 1}):
                expected = signal.convolve2d(x, x[:2], **options)
                np.testing.assert_array_equal(tc.convolve2d(x, x[:2], **options), expected)


def test_a_plan_does_not_vouch_for_the_values():
    tc.linalg.eigh(np.eye(3))
    with pytest.raises(np.linalg.LinAlgError, match="NaN or inf"):
        tc.linalg.eigh(np.full((3, 3), np.nan))


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("dtype", [float, ">f4", np.int16, bool, complex])
def test_a_few_outputs_of_many_weights(name, dtype):
    x, v = np.random.default_rng(0).integers(0, 3, (2, 5000)).astype(dtype)
    for pair in ((x, v[9:]), (v[9:], x)):
        expected = getattr(np, name)(*pair, "valid")
        np.testing.assert_array_equal(getattr(tc, name)(*pair, "valid"), expected, strict=True)
