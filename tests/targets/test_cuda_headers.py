"""The math headers compile for the GPU: every kernel body, in one source, with no spills."""

import runpy
import shutil

import pytest

from tests.support.programs import ROOT, run
from trueno_cy._ops import OPS

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")]

BUILD = runpy.run_path(str(ROOT / "trueno_cy/csrc/tools/kernel_build.py"))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_body_compiles_to_a_cubin(architecture, tmp_path):
    BUILD["write_lists"](tmp_path)
    cubin = tmp_path / "bodies.cubin"
    run(
        *("nvcc", "--cubin", f"-arch={architecture}", "--fmad=false"),
        *("-Xptxas", "--warn-on-spills,--warning-as-error"),
        *(f"-I{BUILD['CSRC']}", f"-I{tmp_path}", f"-I{ROOT / 'cuda_src'}", "-o", cubin),
        ROOT / "tests/targets/bodies.cu",
    )
    symbols = cubin.read_bytes()
    for op in OPS.values():
        for dtype in op.dtypes:
            assert f".text.{op.name}_{dtype}\0".encode() in symbols
