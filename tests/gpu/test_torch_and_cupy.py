"""Sharing memory with the real PyTorch and CuPy, which needs a real GPU."""

import os

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.test_array import counting
from tests.support.bits import assert_same_bits
from trueno_cy.gpu import asarray, from_dlpack

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.skipif("EMULATED_CUDA" in os.environ, reason="this needs a real GPU"),
]
each_importer = pytest.mark.parametrize("take", [asarray, from_dlpack])


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    return torch


@each_importer
@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f4", "f8", "c8"])
def test_a_tensor_there_and_back(torch, take, dtype):
    x = counting((4, 6)).astype(dtype)
    tensor = torch.from_numpy(x).cuda()
    ours = take(tensor[1:, ::2].T)
    assert_same_bits(ours.get(), x[1:, ::2].T)
    ours[0] = x[1:, 0] = 0
    assert_same_bits(tensor.cpu().numpy(), x)
    for back in (torch.from_dlpack(ours), torch.as_tensor(ours, device="cuda")):
        assert (back.data_ptr(), back.stride()) == (tensor[1:].data_ptr(), (2, 6))
    assert_same_bits(torch.from_dlpack(ours[::-1]).cpu().numpy(), x[1:, ::2].T[::-1].copy())


@each_importer
def test_a_tensor_that_a_side_stream_is_still_writing(torch, take):
    tensor = torch.zeros(1000, device="cuda")
    tc.sum(take(tensor)).get()  # compiling would give the stream time to finish
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        tensor += 1
        assert float(tc.sum(take(tensor))) == 1000


def test_a_side_stream_waits_for_our_result(torch):
    x = tc.gpu.full(1000, 1.0)
    x += 0
    torch.cuda._sleep(200_000_000)
    x += 1
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.from_dlpack(x).sum().item() == 2000


@each_importer
def test_a_cupy_array_there_and_back(take):
    cupy = pytest.importorskip("cupy")
    x = counting((4, 6))
    theirs = cupy.asarray(x)
    ours = take(theirs[1:, ::2])
    ours *= 2
    x[1:, ::2] *= 2
    assert_same_bits(theirs.get(), x)
    for back in (cupy.from_dlpack(ours), cupy.asarray(ours)):
        assert back.data.ptr == theirs[1:].data.ptr
    assert np.array_equal(cupy.asarray(ours[::-1]).get(), x[1:, ::2][::-1])
