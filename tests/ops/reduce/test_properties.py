"""Random small calls behave as NumPy's, or as SciPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.reduce.conventions import assert_as_reference
from tests.ops.reduce.functions import WITH_AXIS, each
from tests.support import layouts

DTYPES = st.sampled_from(["f4", "f8", "f4", "f8", "i4", "u4", "i8", "?"])
# Few values, so that there are ties and constants, and small ones, so that NumPy's sums are exact.
VALUES = st.lists(
    st.sampled_from([1, 2, 0, -1, 0.5, -0.0, np.nan, np.inf, -np.inf]), min_size=1, max_size=4
)
SHAPES = st.lists(st.sampled_from([2, 3, 1, 2, 3, 0]), min_size=1, max_size=4)


@st.composite
def arrays(draw):
    dtype, values = np.dtype(draw(DTYPES)), np.array(draw(VALUES), float)
    if dtype.kind != "f":
        values = np.nan_to_num(values, posinf=1, neginf=-1).astype(int)
        values = np.abs(values) if dtype.kind == "u" else values
    rng = np.random.default_rng(draw(st.integers(0, 255)))
    x = rng.choice(values, draw(SHAPES)).astype(dtype)
    if x.size:
        x = layouts.LAYOUTS[draw(st.sampled_from(list(layouts.LAYOUTS)))](x)
    return x.transpose(rng.permutation(x.ndim))


def axes(ndim):
    valid = st.integers(-ndim, ndim - 1)
    return st.one_of(
        valid,
        st.none(),
        st.lists(valid, max_size=3, unique_by=lambda i: i % ndim).map(tuple),
    )


@each(WITH_AXIS)
@given(x=arrays(), choices=st.data())
def test_as_the_reference(f, x, choices):
    axis, keywords = choices.draw(axes(x.ndim)), {}
    if f.form == "index" and type(axis) is tuple:
        x = np.nan_to_num(x)  # a slice of NaN would be a second error, and either may come first
    if not f.keeps_shape:
        keywords["keepdims"] = choices.draw(st.booleans())
    if f.name.endswith(("var", "std", "zscore")):
        keywords["ddof"] = choices.draw(st.sampled_from([0, 1, 2, 3, 100, 0.5]))
    if f.name in ("nanvar", "nanstd") and x.dtype.kind != "f":
        count = np.sum(np.ones(x.shape), axis)
        if np.any(count <= keywords["ddof"]):
            x = x.astype(float)  # NumPy gives inf for integers, and we NaN, as test_overflow checks
    assert_as_reference(f, x, axis, **keywords)
