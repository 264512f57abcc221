"""The seven RoPE kernels, and how `nn.rope` picks among them."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.support import rotary
from tests.support.bits import assert_same_bits
from trueno_cy._ops.rope import gpu as rope
from trueno_cy.gpu import asarray, kernels

pytestmark = pytest.mark.usefixtures("gpu")

POSITIONS = np.array([0, 1, 4095, 131071, 2**20, 2**32 - 1], np.uint32)


def heads(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def descriptors(*shape):
    approximate = ("RopeKernel", "RopeIndirectKernel", "RopeNeoxKernel", "RopeNeoxIndirectKernel")
    for name in approximate:
        yield getattr(kernels, name)(*shape, 10000.0)
    for layout in ("interleaved", "half"):
        yield kernels.PreciseRopeKernel(*shape, 10000.0, layout=layout)
        yield kernels.PreciseRopeIndirectKernel(*shape, 10000.0, layout=layout)


def argument(kernel, position):
    return asarray(np.uint32([position])) if "indirect" in kernel.name else int(position)


@pytest.mark.parametrize(
    "kernel", [*descriptors(32, 64), *descriptors(5, 6), *descriptors(1, 2)], ids=repr
)
def test_one_position(kernel):
    x = heads(kernel.num_heads, kernel.head_dim)
    for position in POSITIONS:
        got = kernel(asarray(x), argument(kernel, position)).get()
        error = rotary.relative_error(got, x, position, layout=kernel.layout)
        if "precise" in kernel.name:
            assert error < rotary.PRECISE
            assert_same_bits(got, tc.nn.rope(x, position, layout=kernel.layout))
        assert error < rotary.APPROXIMATE


def test_a_position_for_each_row():
    x, on_device = heads(6, 32, 64), asarray(POSITIONS)
    batched = kernels.BatchedRopeKernel(32, 64, 6, 10000.0)
    assert (
        rotary.relative_error(batched(asarray(x), on_device).get(), x, POSITIONS)
        < rotary.APPROXIMATE
    )
    assert rotary.relative_error(batched(asarray(x), 9).get(), x, 9) < rotary.APPROXIMATE
    precise = kernels.PreciseRopeIndirectKernel(32, 64, 10000.0, layout="half")
    assert_same_bits(precise(asarray(x), on_device).get(), tc.nn.rope(x, POSITIONS, layout="half"))


def test_in_place_flat_strided_and_unaligned():
    kernel, x = kernels.PreciseRopeKernel(4, 8, 100.0), heads(66)
    for key in (np.s_[:32], np.s_[1:33], np.s_[:64:2]):
        expected, on_device = x.copy(), asarray(x)
        expected[key] = tc.nn.rope(x[key].reshape(4, 8), 3, 100.0).ravel()
        part = on_device[key]
        assert kernel.kernel(part, 3, out=part) is part
        assert_same_bits(on_device.get(), expected)


def test_decoding_advances_with_no_trip_to_the_host():
    x = heads(9, 64)
    on_device, position = asarray(x), asarray(np.uint32(0))
    tc.nn.rope(on_device, position)  # uploads the table of angles
    with no_transfers():
        for _ in range(3):
            position += 1
            turned = tc.nn.rope(on_device, position)
    assert_same_bits(turned.get(), tc.nn.rope(x, 3))


@pytest.mark.parametrize(
    ("positions", "layout", "precise", "name"),
    [
        (7, "interleaved", False, "rope"),
        (7, "half", False, "rope_neox"),
        ([7], "interleaved", False, "rope_indirect"),
        ([7], "half", False, "rope_neox_indirect"),
        ([7, 8, 9], "interleaved", False, "batched_rope"),
        ([7, 8, 9], "half", False, "rope_precise_indirect"),
        (7, "half", True, "rope_precise"),
        ([7], "interleaved", True, "rope_precise_indirect"),
    ],
)
def test_the_choice_of_kernel(positions, layout, precise, name, monkeypatch):
    chosen, kernel_of = [], rope.kernel_of
    monkeypatch.setattr(rope, "kernel_of", lambda *key: chosen.append(key[0]) or kernel_of(*key))
    x, given = heads(2, 3, 5, 16), positions if positions == 7 else asarray(positions)
    got = tc.nn.rope(asarray(x), given, layout=layout, precise=precise).get()
    assert chosen == [name]
    assert rotary.relative_error(got, x, positions, layout=layout) < rotary.APPROXIMATE


def test_bad_launches():
    kernel, x = kernels.RopeKernel(2, 8, 10000.0), asarray(heads(3, 2, 8))
    batched, indirect = (
        kernels.BatchedRopeKernel(2, 8, 4, 1e4),
        kernels.RopeIndirectKernel(2, 8, 1e4),
    )
    for launch, error, message in [
        (lambda: kernel(x, -1), tc.InvalidInputError, "position must not be negative"),
        (lambda: indirect(x, asarray([-2])), tc.InvalidInputError, "negative, got -2"),
        (lambda: tc.nn.rope(x, asarray([0, 2**32, 0])), tc.InvalidInputError, "must be below"),
        (lambda: tc.nn.rope(x[..., :7], 1), tc.ShapeError, "head_dim must be even"),
        (lambda: tc.nn.rope(x.get(), asarray([1])), tc.DeviceArgumentError, "x is on the host"),
        (lambda: kernel(x, asarray(1)), tc.DeviceArgumentError, "indirect kernel"),
        (lambda: kernel(x.get(), 1), tc.DeviceArgumentError, "x must be on the device"),
        (lambda: kernel(x, 1, x.get()), tc.DeviceArgumentError, "out is on the host"),
        (lambda: kernel(x.astype(float), 1), TypeError, "x must be float32"),
        (lambda: kernel(x.T, 1), tc.ShapeError, r"\(\.\.\., 2, 8\), got \(8, 2, 3\)"),
        (lambda: indirect(x, [1, 2, 3]), tc.ShapeError, "one integer"),
        (lambda: batched(x, [1, 2, 3]), tc.ShapeError, "4 rows"),
    ]:
        with pytest.raises(error, match=message):
            launch()
