"""Convolutions, distances, eigenproblems and transposition on the GPU have the CPU's bits."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.layouts import steps, swapped
from tests.support.signals import (
    BOUNDARIES,
    MODES,
    awkward_matrices,
    each_metric,
    each_real,
    each_slide,
    noise,
    symmetric,
)

pytestmark = pytest.mark.usefixtures("gpu")


def check(function, *arrays, view=lambda x: x, **options):
    """Compare a call on views of device arrays with the scalar backend's."""
    with tc.use_backend("scalar"):
        expected = function(*map(view, arrays), **options)
    got = function(*(view(tc.gpu.asarray(x)) for x in arrays), **options)
    pairs = zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]
    for ours, theirs in pairs:
        assert isinstance(ours, tc.gpu.DeviceArray)
        assert_same_bits(ours.get(), theirs, note=str(options))
        assert steps(ours) == steps(theirs)


@each_slide
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_modes_and_boundaries(name, mode, boundary):
    for shape, window in [((33, 65), (3, 4)), ((3, 2), (8, 11)), ((1, 1), (1, 1))]:
        image, kernel = noise(shape, "f4"), noise(window, "f4")
        check(getattr(tc, name), image, kernel, mode=mode, boundary=boundary, fillvalue=-2)


@each_real
@pytest.mark.parametrize("window", [(8, 16), (17, 19), (2, 70), (1, 300), (270, 1)], ids=str)
def test_kernels_of_several_stages_and_pieces(dtype, window):
    image, kernel = noise((window[0] + 2, window[1] + 5), dtype), noise(window, dtype)
    check(tc.convolve2d, image, kernel, mode="valid")
    check(tc.correlate2d, image[:9, :9], kernel, mode="same")


@pytest.mark.parametrize("dtypes", ["u1 i8", "i4 i4", "u8 u8", "u1 f4", "f4 f8", "f2 f2", "? ?"])
def test_convolutions_of_any_dtype_and_view(dtypes):
    image, kernel = map(noise, [(20, 37), (6, 3)], dtypes.split())
    check(tc.convolve2d, image, kernel, view=lambda x: x[::-2].T, fillvalue=1)


@each_real
def test_special_values_in_a_convolution(dtype):
    image = np.full((25, 25), np.finfo(dtype).tiny, dtype)
    image[0, 0], image[-1, -1] = np.nan, np.inf
    for side in (2, 17):
        check(tc.convolve2d, image, -image[1 : 1 + side, 1 : 1 + side], mode="valid")


@each_real
@each_metric
def test_distances(dtype, metric):
    for n, m, depth in [(1, 1, 1), (65, 130, 3), (20, 7, 33), (5, 6, 1030)]:
        check(tc.cdist, noise((n, depth), dtype), noise((m, depth), dtype, 1), metric=metric)


@each_real
@each_metric
@pytest.mark.parametrize("depth", [2, 520])
def test_distances_at_any_scale(dtype, metric, depth):
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 9, 30).astype(int)
    points = np.ldexp(noise((30, depth), dtype), exponents[:, None])
    points[10, 0], points[11, 0], points[12] = np.nan, np.inf, 0
    check(tc.cdist, points, points, metric=metric)


def test_distances_of_other_dtypes_and_views_and_into_out():
    check(tc.cdist, noise((5, 40), "u1"), noise((5, 30), "f4"), view=lambda x: x.T[::-2])
    a, b = noise((4, 3), "i4"), noise((4, 3), "f4")
    out = tc.gpu.asarray(np.zeros((4, 4))).T
    assert tc.cdist(tc.gpu.asarray(a), tc.gpu.asarray(b), out=out) is out
    with tc.use_backend("scalar"):
        assert_same_bits(out.get(), tc.cdist(a, b))


@each_real
@pytest.mark.parametrize("order", [1, 2, 3, 4, 7, 16])
def test_eigenproblems(dtype, order):
    stack = awkward_matrices(order).astype(dtype)
    check(tc.linalg.eigh, np.concatenate([stack, -stack * np.finfo(dtype).tiny]))
    check(tc.linalg.eigvalsh, noise((order, order), dtype), UPLO="U")


def test_stacks_of_other_dtypes_and_views():
    check(tc.linalg.eigh, noise((3, 4, 5, 5), "i4"), view=lambda x: x.swapaxes(0, 1)[::-1])


def test_eigenproblems_that_are_refused():
    a = symmetric((70, 3))
    a[69, 2, 0] = np.nan
    with pytest.raises(np.linalg.LinAlgError, match="eigvalsh: a holds NaN or inf"):
        tc.linalg.eigvalsh(tc.gpu.asarray(a))
    check(tc.linalg.eigvalsh, a, UPLO="U")
    message = "eigh has no GPU kernel .*order 17, above 16"
    with pytest.raises(tc.TruenoError, match=message):
        tc.linalg.eigh(tc.gpu.asarray(np.eye(17)))
    with tc.use_backend("cuda"), pytest.raises(tc.TruenoError, match=message):
        tc.linalg.eigh(np.eye(17))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_transposition(dtype):
    for shape in [(33, 70), (64, 32), (3, 50), (3, 9, 40), (2, 9, 3, 10)]:
        for view in (lambda x: x.T, lambda x: x.swapaxes(-1, -2)[::-1], lambda x: x[..., ::2]):
            check(tc.ascontiguousarray, noise(shape, dtype), view=view)


def test_copies_that_convert_or_are_not_needed():
    check(tc.ascontiguousarray, noise((9, 9), "i4"), view=lambda x: x.T, dtype="f8")
    check(tc.ascontiguousarray, np.array(2.0))
    x = tc.gpu.asarray(np.ones((2, 2)))
    assert tc.ascontiguousarray(x) is x


def test_empty_arrays():
    for shape, window in [((0, 3), (2, 2)), ((3, 3), (0, 2))]:
        for mode in ("full", "same"):
            check(tc.convolve2d, np.ones(shape), np.ones(window), mode=mode, fillvalue=2)
    for shape in [(0, 2), (2, 0)]:
        check(tc.cdist, np.ones(shape), np.ones((3, shape[1])), metric="cosine")
        check(tc.linalg.eigh, np.ones((*shape, shape[1])))
        check(tc.ascontiguousarray, np.ones(shape), view=lambda x: x.T)


def test_host_arrays_on_the_cuda_backend():
    x = swapped(noise((12, 12), "f4"))
    for call in (
        lambda: tc.convolve2d(x, [[1, 2]], "same", "symm"),
        lambda: tc.cdist(x, x[:3], "cosine", out=np.empty((12, 3))),
        lambda: tc.linalg.eigh(x).eigenvectors,
        lambda: tc.ascontiguousarray(x.T, "f4"),
    ):
        with tc.use_backend("scalar"):
            expected = call()
        with tc.use_backend("cuda"):
            got = call()
        assert type(got) is np.ndarray
        assert_same_bits(got, expected)


def test_what_cannot_run_on_the_gpu_says_so():
    x = np.ones((3, 3))
    with pytest.raises(tc.TruenoError, match="image is on the device, but kernel is on the host"):
        tc.convolve2d(tc.gpu.asarray(x), x)
    with pytest.raises(tc.TruenoError, match="b is on the device, but a is on the host"):
        tc.cdist(x, tc.gpu.asarray(x))
    with tc.use_backend("cuda"), pytest.raises(tc.TruenoError, match=r"no GPU kernel .*complex128"):
        tc.convolve2d(x, x * 1j)
