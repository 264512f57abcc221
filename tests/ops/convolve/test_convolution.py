"""`convolve2d` and `correlate2d` against SciPy."""

import itertools

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS
from tests.support.signals import (
    BOUNDARIES,
    MODES,
    SLIDES,
    WIDE,
    check_slide,
    each_real,
    each_slide,
    noise,
)

layouts = st.sampled_from(list(LAYOUTS.values()))
dtypes = st.sampled_from(["f4", "f8", "i8", "i4", "u1", "i2", "u8", "c8", "c16"])


@settings(max_examples=6 * settings().max_examples)
@given(
    st.sampled_from(SLIDES),
    st.tuples(st.integers(1, 14), st.integers(1, 80)),
    st.tuples(st.integers(1, 7), st.integers(1, 7)),
    st.tuples(dtypes, dtypes),
    st.tuples(layouts, layouts),
    st.sampled_from(MODES),
    st.sampled_from(BOUNDARIES),
    st.sampled_from([0, 3]),
)
def test_any_shape_dtype_and_layout(name, shape, window, kinds, forms, mode, boundary, fill):
    if mode == "valid" and (shape[0] - window[0]) * (shape[1] - window[1]) < 0:
        mode = "same"
    image, kernel = forms[0](noise(shape, kinds[0])), forms[1](noise(window, kinds[1], 1))
    check_slide(name, image, kernel, mode, boundary, fillvalue=fill)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_every_edge_of_a_tile(cpu_backend, dtype):
    """Small integers make every sum exact, so the results must be equal."""
    image = np.random.default_rng(0).integers(-9, 9, (52, 4200)).astype(dtype)
    shapes = [(5, width) for width in range(1, 140)] + [(height, 200) for height in range(1, 52)]
    shapes += [(2, width) for width in (511, 512, 513, 1025, 4095, 4097)]
    for index, (height, width) in enumerate(shapes):
        part, kernel = image[:height, :width], image[-1 - index % 5 :, -1 - index % 4 :]
        options = ("same", BOUNDARIES[index % 3], 2)
        expected = scipy.signal.convolve2d(part, kernel, *options)
        np.testing.assert_array_equal(tc.convolve2d(part, kernel, *options), expected, strict=True)


@each_slide
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_even_kernels_and_kernels_larger_than_the_image(name, mode, boundary):
    for shape, window in [
        ((6, 7), (2, 4)),
        ((3, 2), (8, 11)),
        ((1, 1), (4, 5)),
        ((2, 3), (20, 23)),
    ]:
        for dtype in ("f4", "i4", "c16"):
            image, kernel = noise(shape, dtype), noise(window, dtype)
            check_slide(name, image, kernel, mode, boundary, fillvalue=2)


@each_slide
@pytest.mark.parametrize("mode", ["full", "same"])
def test_large_kernels_that_lie_mostly_over_zeros(name, mode):
    for shape, window in [((3, 2), (37, 90)), ((30, 70), (33, 20)), ((1, 300), (1, 600))]:
        check_slide(name, noise(shape, "i4"), noise(window, "i4"), mode)
    kernel = np.ones((40, 90))
    kernel[0, 0] = np.inf
    expected = getattr(scipy.signal, name)([[1.0]], kernel, mode)
    assert_same_bits(getattr(tc, name)([[1.0]], kernel, mode), expected)


def test_an_even_kernel_is_not_shifted():
    assert tc.convolve2d([[1, 2, 3]], [[1, 10]], "same").tolist() == [[1, 12, 23]]
    assert tc.correlate2d([[1, 2, 3]], [[1, 10]], "same").tolist() == [[21, 32, 3]]


@each_real
@pytest.mark.parametrize("window", [(8, 16), (12, 11), (1, 129), (300, 1), (400, 500)], ids=str)
def test_long_sums_of_one_sign_stay_within_the_bound(cpu_backend, dtype, window):
    image = abs(noise((window[0] + 1, window[1] + 2), dtype))
    check_slide("correlate2d", image, abs(noise(window, dtype)), "valid")


@each_real
@pytest.mark.parametrize("side", [11, 16, 40])
def test_a_box_filter_on_a_flat_image_stays_well_within_the_bound(dtype, side):
    box = np.full((side, side), 1 / side**2, dtype)
    for shade in abs(noise(200, dtype)):
        got = tc.convolve2d(np.full_like(box, shade), box, "valid")[0, 0]
        assert abs(got / (WIDE(shade) * box[0, 0] * side**2) - 1) < 20 * np.finfo(dtype).eps


def test_the_order_of_a_sum_is_the_documented_one():
    image, kernel = noise((9, 50), np.float32), noise((4, 5), np.float32)
    expected = np.zeros((6, 46), np.float32)
    for p, q in np.ndindex(kernel.shape):
        expected[:] = image[p : p + 6, q : q + 46].astype(WIDE) * kernel[p, q] + expected
    with tc.use_backend("scalar"):
        assert_same_bits(tc.correlate2d(image, kernel, "valid"), expected)


@each_real
@pytest.mark.parametrize("window", [(3, 3), (20, 20)], ids=str)
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_special_values_reach_what_they_reach_in_scipy(backend, dtype, window, special):
    image, kernel = np.ones((30, 40), dtype), np.ones(window, dtype)
    image[15, 35], kernel[1, 2] = special, 0  # 0 * nan and 0 * inf stay NaN
    for pair in ((image, kernel), (kernel, image[14:17, 34:37])):
        assert_same_bits(tc.convolve2d(*pair, "same"), scipy.signal.convolve2d(*pair, "same"))


@each_slide
@pytest.mark.parametrize("mode", MODES)
def test_empty_arguments(name, mode):
    shapes = [(0, 3), (3, 0), (0, 0), (1, 1), (2, 3)]
    for shape, window in itertools.product(shapes, repeat=2):
        arguments = np.ones(shape), np.ones(window), mode, "fill", 2
        try:
            expected = getattr(scipy.signal, name)(*arguments)
        except ValueError:
            with pytest.raises(tc.ShapeError):
                getattr(tc, name)(*arguments)
        else:
            assert_same_bits(getattr(tc, name)(*arguments), expected)


@pytest.mark.parametrize("boundary", ["wrap", "symm"])
def test_an_empty_image_has_nothing_to_repeat(boundary):
    assert tc.convolve2d(np.ones((0, 2)), np.ones((2, 2)), "full", boundary).tolist() == [[0] * 3]


def test_dtypes_that_scipy_refuses():
    image, kernel = noise((9, 70), "f2"), noise((3, 3), "f2")
    expected = tc.convolve2d(image.astype("f4"), kernel.astype("f4")).astype("f2")
    assert_same_bits(tc.convolve2d(image, kernel), expected)
    image, kernel = noise((9, 70), bool), np.eye(2, dtype=bool)
    assert_same_bits(tc.convolve2d(image, kernel), scipy.signal.convolve2d(image * 1, kernel) > 0)


def test_fill_values():
    image, kernel = noise((4, 5), "u1"), noise((2, 2), "u1")
    for fill in (2.7, [1], True, np.float32(3), np.array([[4]])):
        expected = scipy.signal.convolve2d(image, kernel, fillvalue=int(np.ravel(fill)[0]))
        assert_same_bits(tc.convolve2d(image, kernel, "full", "pad", fill), expected)
    check_slide("correlate2d", noise((4, 5)), noise((2, 2), "c16"), fillvalue=1 - 2j)
    assert np.isnan(tc.convolve2d([[1.0]], [[1, 1]], fillvalue=np.nan)).all()


def test_a_mask_covers_the_outputs_that_it_reaches():
    image = np.ma.masked_equal([[1, 2, -1, 4, 5, 6]], -1)
    assert tc.convolve2d(image, [[1, 1]], "same").tolist() == [[1, 3, None, None, 9, 11]]
    assert tc.convolve2d([[1, 1]], image, "valid").tolist() == [[3, None, None, 9, 11]]
    assert tc.convolve2d([[1, 1]], image, "same").mask.all()


@each_slide
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"image": np.ones(3)}, tc.ShapeError, r"2-D, got shapes \(3,\) and \(2, 2\)"),
        ({"kernel": np.ones((1, 2, 2))}, tc.ShapeError, r"\(3, 3\) and \(1, 2, 2\)"),
        ({"kernel": np.ones((2, 4)), "mode": "valid"}, tc.ShapeError, r"\(3, 3\).*\(2, 4\)"),
        ({"mode": "middle"}, tc.InvalidInputError, "mode must be .* got 'middle'"),
        ({"mode": ["same"]}, tc.InvalidInputError, "mode must be"),
        ({"boundary": "reflect"}, tc.InvalidInputError, "boundary must be .* got 'reflect'"),
        ({"fillvalue": [1, 2]}, tc.InvalidInputError, "fillvalue must be a scalar"),
        ({"fillvalue": 300}, tc.InvalidInputError, "fillvalue 300 cannot be cast to uint8"),
        ({"fillvalue": np.nan}, tc.InvalidInputError, "fillvalue nan cannot"),
        ({"fillvalue": 1j}, tc.InvalidInputError, "fillvalue 1j cannot"),
        ({"fillvalue": "1"}, tc.InvalidInputError, "fillvalue '1' cannot"),
        ({"image": [["a"]]}, TypeError, "image has dtype <U1"),
        ({"kernel": [[None]]}, TypeError, "kernel has dtype object"),
    ],
)
def test_errors(name, change, error, message):
    arguments = {"image": np.ones((3, 3), "u1"), "kernel": np.ones((2, 2), "u1")} | change
    with pytest.raises(error, match=f"{name}: .*{message}"):
        getattr(tc, name)(**arguments)
