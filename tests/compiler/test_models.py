"""NumPy's composite functions under the accelerator: its results, and no call of NumPy's own."""

import sys

import numpy as np
import pytest

from tests.compiler.fuzzer import difference
from tests.compiler.random_programs import Program
from trueno_cy._compiler.bytecode import compile_with_sites

MODELLED = [
    "np.diff(a, 2, axis=0)", "np.gradient(a)", "np.gradient(a, 0.3, axis=-1)", "np.gradient(v, 2)",
    "np.gradient(a, 0.5, v)", "np.gradient(a, even, axis=1)", "np.gradient(cube * 2, 1, 2, 0.1)",
    "np.gradient(v, v)", "np.pad(a * 2, 1)", "np.pad(v, (0, 3), constant_values=1.5)",
    "np.pad(a, ((1, 2), (3, 0)), 'edge')", "np.pad(a, (2, 3), mode='wrap')",
    "np.pad(cube, 2, mode='reflect')", "np.pad(a, [(0, 4), (1, 1)], mode='symmetric')",
    "np.pad(m, 1, mode='edge')", "np.meshgrid(v, even[:3])", "np.append(a, b * 2, axis=1)",
    "np.meshgrid(v[:4], even[:3], v[:2], indexing='ij')", "np.meshgrid(v[:4], even[:3], v[:2])",
    "np.append(v, v)", "np.triu(a * b, 1)", "np.tril(m, k=-2)", "np.isclose(a, b, 0.5, 1)",
    "np.isclose(a, 1, atol=2.0)", "np.isclose(a, np.inf)", "np.isclose(a, a, equal_nan=True)",
    "np.allclose(a, b)", "np.allclose(v, v)", "np.nan_to_num(a / b)",
    "np.nan_to_num(a, nan=-1, posinf=9.0)", "np.select([a > 1, m], [a * 2, 0.5], b)",
    "np.select([m, a < b], [a, b])", "np.polyval([1, -2.5, 3], a)", "np.polyval(v[:4], a)",
    "np.ptp(a, axis=0)", "np.ptp(v)", "sum([a, b * 2, a])", "sum(cube, 1)",
    "np.stack([a * 2, b, a + b], axis=-1)",
    "np.stack((a - b, a * b), 1)", "np.vstack([v * 2, v])", "np.vstack([a * 2, b[:2]])",
    "np.hstack((v + 1, v[:2]))", "np.hstack([a, a - b])", "np.column_stack([v * v, v + 1, v])",
    "np.column_stack([a * 3, b])", "np.array([a * b, a / b])", "np.concatenate([a * b, a + 1], 1)",
    "(isinstance(a * 2, np.ndarray), isinstance(a[0, 0], (int, float)), np.isscalar(a + 1))",
]  # fmt: skip
ROUNDED = ["np.sinc(a)", "np.trapezoid(abs(a), dx=0.1, axis=0)", "np.trapezoid(abs(a), even)"]
LEFT_TO_NUMPY = [
    "np.diff(a, 0)", "np.diff(a, 1.5)", "np.diff(a, axis=2)", "np.gradient(a, edge_order=2)",
    "np.gradient(a, v)", "np.gradient(a, 1, 2, 3)", "np.gradient(a, 1, 2, axis=0)",
    "np.gradient(a, axis=(0, 1))", "np.gradient(a[:2])", "np.gradient(m)", "np.gradient(a, '1')",
    "np.pad(a, True)", "np.pad(a, -1)", "np.pad(a, 1.0)", "np.pad(a, (1, 2, 3))",
    "np.pad(a, 1, 'edge', constant_values=0)", "np.pad(a, 0, 'nothing')", "np.pad(a, 1, 'mean')",
    "np.pad(v[:2], 5, 'wrap')", "np.pad(v[:2], 2, 'reflect')", "np.pad(a, [(1,), (2,)])",
    "np.pad(a, 1, constant_values=(1, 2))", "np.pad(m, 1, constant_values=0.5)",
    "np.meshgrid(v, a[:1])", "np.meshgrid(v, v, indexing='ji')", "np.meshgrid(v, [1, 2])",
    "np.append(a, b)", "np.append(v, 1)", "np.triu(v)", "np.triu(cube)", "np.tril(a, 0.5)",
    "np.isclose(1, a)", "np.isclose(a, b, np.inf)", "np.isclose(a, b, atol=b)", "np.isclose(m, m)",
    "np.nan_to_num(m)", "np.nan_to_num(a, nan=v)", "np.select([a], [b])", "np.select([m], [1])",
    "np.select([m, m], [a.astype('f4'), 1], 2)", "np.select([m], [a, b])", "np.polyval([], a)",
    "np.polyval(a[:2], 2.0)", "np.ptp(m)", "np.ptp(a[:0])", "sum([0.1, 0.2, a])", "sum(v[:3])",
    "np.stack([a, v])", "np.stack([a, m])", "np.stack([a, b], 3)", "np.vstack([a, v])",
    "np.hstack([a, v])", "np.column_stack([a.T, v])", "np.array([v, v[:2]])", "np.stack(cube)",
]  # fmt: skip


def setup(shape=(5, 6), dtype="f8", kind="plain", layout="{}"):
    first = layout.format(f"data(0, {shape}, {dtype!r}, {kind!r})")
    return (
        f"a, b = {first}, data(1, {shape}, {dtype!r}, {kind!r})\nm = b > 0\n"
        f"v = data(2, {shape[1]}, {dtype!r}, 'plain')\neven = np.arange(0.0, {shape[1]}) / 2\n"
        f"cube = data(3, (3, 4, 5), {dtype!r}, {kind!r})"
    )


SETUPS = (
    setup(),
    setup((70, 90), "f4", "special"),
    setup((190, 180), "f8", "special"),
    setup(dtype="i4"),
    setup(layout="np.asfortranarray({})"),
    setup(layout="repeated({})"),
    setup(layout="strided({})[::-1]"),
)


@pytest.mark.parametrize("call", [*MODELLED, *ROUNDED, *LEFT_TO_NUMPY])
def test_a_program_cannot_tell(call):
    name = "rounded" if call in ROUNDED else "t"
    for each in SETUPS:
        assert difference(Program((each,), f"{name} = {call}", "module", (name,))) is None, each


@pytest.mark.parametrize("call", [*MODELLED, *ROUNDED])
def test_numpys_function_is_not_called(call):
    random = np.random.default_rng(0).random
    names = {"a": random((70, 90)), "b": random((70, 90)), "v": random(90), "even": np.arange(90.0)}
    names |= {"m": names["a"] > 0.5, "cube": random((3, 4, 5))}
    code = compile_with_sites(f"import numpy as np\nt = {call}", "<model>")
    exec(code, names)  # which loads the model
    called = set()
    sys.setprofile(lambda frame, event, _: called.add(frame.f_code.co_name))
    try:
        exec(code, names)
    finally:
        sys.setprofile(None)
    assert call.removeprefix("np.").partition("(")[0] not in called
