"""Every transform has NumPy's bits, dtype and layout, however its lines are shared out."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.layouts import LAYOUTS, steps, strided
from tests.support.programs import python

ONE_AXIS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
MANY_AXES = ("fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn")
EACH_FUNCTION = pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)


def signal(name, shape, dtype="complex128"):
    re, im = 20 * np.random.default_rng(0).normal(size=(2, *shape))
    values = (re + 1j * im if "complex" in dtype else np.abs(re)).astype(dtype)
    return values.real.copy() if name.startswith(("r", "ih")) else values


def assert_like_numpy(name, *arguments, module=tc, **keywords):
    got = getattr(module.fft, name)(*arguments, **keywords)
    expected = getattr(np.fft, name)(*arguments, **keywords)
    assert (got.dtype, got.shape, steps(got)) == (expected.dtype, expected.shape, steps(expected))
    assert got.tobytes() == expected.tobytes()


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", ["complex128", "complex64", "float64", "float32", "uint8"])
def test_each_dtype_and_norm(name, dtype, threads):
    with watching() as watcher, threads(3):
        for shape in ((2, 4), (3, 37, 50)):
            for norm in (None, "ortho", "forward"):
                assert_like_numpy(name, signal(name, shape, dtype), norm=norm)
    assert watcher.fallbacks == []


@EACH_FUNCTION
def test_each_layout(name, cpu_backend):
    for dtype in ("complex128", "complex64"):
        a = signal(name, (5, 18, 21), dtype)
        for layout in LAYOUTS.values():
            assert_like_numpy(name, layout(a))
        assert_like_numpy(name, np.broadcast_to(a[0, 0], a.shape))


@pytest.mark.parametrize("name", ONE_AXIS)
def test_each_axis_and_length(name, threads):
    for shape in ((40, 33, 3), (3, 1, 1100)):
        a = signal(name, shape)
        for axis in range(3):
            for n in (1, 2, 7, 33, 64, 211):
                with threads(2):
                    assert_like_numpy(name, a[..., :60] if n > 7 and axis < 2 else a, n, axis)


@pytest.mark.parametrize("name", MANY_AXES)
def test_lengths_and_axes(name):
    a = signal(name, (6, 20, 13))
    for s, axes in (
        (None, (2, 0)),
        (None, [1]),
        (None, (1, 1)),
        ((9, 8), (0, 1)),
        ((-1, 30, 4), (1, 0, -1)),
        (np.array([5, 32]), range(2)),
    ):
        assert_like_numpy(name, a, s, axes)
        assert_like_numpy(name, a.T, s=s, axes=axes, module=drop_in)


def test_a_line_too_long_for_a_buffer():
    a = signal("fft", (1 << 16, 3))
    assert_like_numpy("fft", a, axis=0)
    assert_like_numpy("fft", a.real, axis=0)


@EACH_FUNCTION
def test_out(name):
    a = signal(name, (30, 40))
    expected = getattr(np.fft, name)(a)
    for layout in (np.copy, np.asfortranarray, strided, LAYOUTS["unaligned"]):
        out = layout(np.zeros_like(expected))
        assert getattr(tc.fft, name)(a, out=out) is out
        np.testing.assert_array_equal(out, expected)
    ours, theirs = np.zeros_like(expected), np.zeros_like(expected)
    getattr(drop_in.fft, name)(a, out=ours), getattr(np.fft, name)(a, out=theirs)
    np.testing.assert_array_equal(ours, theirs)


def test_out_may_be_the_input():
    a = signal("fft2", (40, 40))
    expected = np.fft.fft2(a)
    np.testing.assert_array_equal(tc.fft.fft2(a, out=a.T), expected)


def test_warnings_are_numpys():
    a = np.ones((64, 64))
    a[-1, :2] = np.inf
    with pytest.warns(RuntimeWarning, match="invalid value encountered in fft"):
        drop_in.fft.fft2(a)
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        tc.fft.fft2(a)
    assert np.isnan(tc.fft.fft2(a)).any()
    with pytest.warns(DeprecationWarning, match="axes"):
        drop_in.fft.fftn(np.ones((2, 2)), s=(2, 2))


def test_the_rest_is_numpys():
    for a in (np.ones((0, 4)), np.ones(4, "e"), np.ma.ones(4), [1, 2.5]):
        assert_like_numpy("fft", a, module=drop_in)
    assert tc.fft.fft(np.ones(4, "g")).dtype == np.clongdouble
    assert sorted(tc.fft.__all__) == sorted(np.fft.__all__)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("fft", (0,), tc.InvalidInputError, "0 is not positive"),
        ("fft", (4.0,), TypeError, "n must be an integer"),
        ("fft", ((4,),), TypeError, "n must be an integer"),
        ("fft", (None, 2), np.exceptions.AxisError, "axis 2"),
        ("fft", (None, 0, "both"), tc.InvalidInputError, "norm value 'both'"),
        ("fft", (None, 0, None, np.ones(3, "D")), tc.ShapeError, "out has shape"),
        ("rfft", (), TypeError, "real numbers are needed"),
        ("fft2", ((4,),), tc.InvalidInputError, "different lengths"),
        ("fft2", (None, 1), TypeError, "axes must be a sequence"),
    ],
)
def test_errors(name, arguments, error, words):
    with pytest.raises(error, match=words):
        getattr(tc.fft, name)(np.ones((4, 4), "D"), *arguments)


def test_a_dask_array_stays_lazy():
    da = pytest.importorskip("dask.array")
    for name in ("fft", "rfft2"):
        lazy = getattr(tc.fft, name)(da.ones((2, 4, 4), chunks=(1, 4, 4)))
        assert isinstance(lazy, da.Array)
        np.testing.assert_array_equal(lazy.compute(), getattr(np.fft, name)(np.ones((2, 4, 4))))


def test_numpys_fft_loads_on_first_use():
    python(
        """
        import sys
        import trueno_cy as tc, trueno_cy.numpy as np
        assert "numpy.fft" not in sys.modules
        assert np.fft.fft2._ours is tc.fft.fft2
        """
    )


def test_a_fused_function_reaches_the_transforms_and_the_solvers():
    @tc.fuse
    def step(psi, a):
        return np.fft.ifft2(2 * np.fft.fft2(psi)), np.einsum("ij,ij->i", np.linalg.inv(a), a)

    given = signal("fft2", (130, 130)), np.eye(3)
    with tc.profile() as profiler:
        step(*given)
    assert [profiler.stats(x).count for x in ("fft2", "ifft2", "inv", "einsum")] == [1] * 4
