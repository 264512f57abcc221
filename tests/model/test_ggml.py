"""Our quantizers against ggml's own, from the library that llama-cpp-python carries."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from tests.ops.quant.oracles import K_FORMATS, decoded, ggml_type
from tests.ops.quant.test_formats import GGML_ERRORS, rms, samples
from trueno_cy.quant import FORMATS, quantize


def by_ggml(library, w, format):
    data = np.empty_like(quantize(w, format).to_ggml())
    function = library.ggml_quantize_chunk
    function.argtypes = [
        ctypes.c_int,
        *[ctypes.c_void_p] * 2,
        *[ctypes.c_int64] * 3,
        ctypes.c_void_p,
    ]
    function.restype = ctypes.c_size_t
    assert (
        function(ggml_type(format), w.ctypes.data, data.ctypes.data, 0, *w.shape, None) == data.size
    )
    return data


@pytest.fixture(scope="module")
def ggml():
    folder = Path(pytest.importorskip("llama_cpp").__file__).parent / "lib"
    return ctypes.CDLL(str(min(folder.glob("libggml-base.*"))))


@pytest.mark.parametrize("format", FORMATS)
def test_our_error_is_within_five_percent_of_ggmls(ggml, format):
    for index, (name, w) in enumerate(samples().items()):
        theirs = rms(decoded(by_ggml(ggml, w, format), format) - w)
        assert rms(quantize(w, format).dequantize() - w) <= 1.05 * theirs, name
        if format in K_FORMATS:
            assert GGML_ERRORS[format][index] == pytest.approx(theirs, rel=0.01)
