"""Fused passes on the GPU."""

import inspect
import linecache

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings

import trueno_cy as tc
from tests.compiler.programs import EXACT, ROUNDED, programs
from tests.gpu.transfers import no_transfers
from tests.support.bits import assert_same_bits
from trueno_cy._compiler.bytecode import compile_with_sites
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

HOST_ONLY = ("asarray", "np.empty", "sort", "arange", "a[a", "a[b", ".clip(-9")
ON_DEVICE = [text for text in EXACT | ROUNDED if not any(word in text for word in HOST_ONLY)]
FEW = settings(max_examples=settings.default.max_examples // 5)  # each pass is compiled


def with_source(program):
    """Return a decorator that fuses a program, whose text `exec` does not keep."""
    text = program.source() + "\n"
    filename = f"<program {hash(text)}>"
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename

    def fuse(function):
        exec(compile(text, filename, "exec"), function.__globals__)
        return tc.fuse(function.__globals__["program"])

    return fuse


def options(spot, strike, years, rate):
    def discounted(x):
        return x * np.exp(-rate * years)

    spread = 0.2 * np.sqrt(years)
    d = np.log(spot / discounted(strike)) / spread + spread / 2
    call = spot * scipy.special.ndtr(d) - discounted(strike) * scipy.special.ndtr(d - spread)
    return np.where(years > 0.1, call, 0), call - spot + discounted(strike)


@FEW
@given(programs(ON_DEVICE, longest=8))
def test_programs_on_device_arrays_have_the_cpus_bits(program):
    for got, expected in zip(
        program.run(with_source(program), place=asarray), program.run(in_tc=True), strict=True
    ):
        assert type(got) is tc.gpu.DeviceArray
        assert_same_bits(got.get(), expected)


@FEW
@given(programs([text for text in EXACT | ROUNDED if "asarray" not in text], longest=8))
def test_programs_on_the_cuda_backend_have_the_cpus_bits(program):
    with tc.use_backend("cuda"):
        results = program.run(with_source(program))
    for got, expected in zip(results, program.run(in_tc=True), strict=True):
        assert_same_bits(got, expected)


def test_one_kernel_for_a_pass_whatever_its_constants_and_names(launched):
    x = np.linspace(0.05, 2, 999, dtype=np.float32)
    on_device, fused = asarray(x), tc.fuse(options)
    with no_transfers():
        results = [fused(on_device, on_device[::-1], on_device, rate) for rate in (0.0123, 0.0456)]
    assert len(launched) == 2 and launched[0] is launched[1]
    assert not any(text in launched[0].source for text in ("0123", "options", "spot", __file__))
    for key, expected in enumerate(fused(x, x[::-1], x, 0.0456)):
        assert_same_bits(results[1][key].get(), expected)


def stencil(u, w):
    mean = (u[1:].clip(0, 0.9) + u[:-1]).astype(np.float64) / u.shape[0]
    mean += (w * 2).clip(0.5, None) ** 0.5
    return np.where(mean > 1, mean, -w), np.clip(mean, 1.2, 1.5)


@pytest.mark.parametrize("way", ["fuse", "run", "backend"])
def test_slices_broadcasts_casts_and_choices_are_one_kernel(launched, way):
    rng = np.random.default_rng(0)
    u, w = rng.random((9, 5), np.float32), rng.random(5)
    if way == "backend":
        with tc.use_backend("cuda"):
            results = tc.fuse(stencil)(u, w)
    else:
        names = {"np": np, "stencil": tc.fuse(stencil)}
        if way == "run":
            exec(compile_with_sites(inspect.getsource(stencil), "script.py"), names)
        results = [x.get() for x in names["stencil"](asarray(u), asarray(w))]
    assert len(launched) == 1
    for got, expected in zip(results, stencil(u, w), strict=True):
        assert_same_bits(got, expected)


def test_a_reduction_is_a_kernel_of_its_own_and_a_pass_is_traced():
    x = np.linspace(-3, 3, 999)
    fused, on_device = tc.fuse(lambda x: np.sum(np.exp(x) * x)), asarray(x)
    with tc.trace() as trace:
        got = fused(on_device)
    assert [call[0] for call in trace] == ["fuse:<lambda>", "sum"]
    assert_same_bits(got.get()[()], fused(x))


def test_a_pass_with_too_many_operands_is_split():
    @tc.fuse
    def series(x):
        for i in range(1, 61):
            x = x + i / 7
        return x

    x = np.arange(9.0)
    assert_same_bits(series(asarray(x)).get(), series(x))


def test_mixed_arguments():
    with pytest.raises(tc.DeviceArgumentError, match="on the host"):
        tc.fuse(lambda x, y: x * 2 + y)(asarray([1.0]), np.ones(1))
