"""What the real nvcc makes of the sources. No GPU is needed."""

import functools
import importlib
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu import figures
from tests.gpu.emulator.cache import cached
from tests.gpu.emulator.toolkit import toolkit_root
from tests.support.programs import ROOT, python, require, run
from trueno_cy._cuda import compiler
from trueno_cy._ops.reduce import gpu as reductions
from trueno_cy.gpu import kernels

# Class, entry, the parameter that points to the position, and whether the sine is the hardware's.
DESCRIPTORS = [
    ("RopeKernel", "rope", None, True),
    ("RopeIndirectKernel", "rope_indirect", "pos_ptr", True),
    ("RopeNeoxKernel", "rope_neox", None, True),
    ("RopeNeoxIndirectKernel", "rope_neox_indirect", "pos_ptr", True),
    ("BatchedRopeKernel", "batched_rope", "positions_ptr", True),
    ("PreciseRopeKernel", "rope_precise", None, False),
    ("PreciseRopeIndirectKernel", "rope_precise_indirect", "pos_ptr", False),
]


def modules():
    """Return the names of the kernels in each module that a launcher can make.

    Modules that differ only in the kernels they ask for become one, which starts nvcc less often.
    """
    found = {}
    for path in sorted(
        [*ROOT.glob("trueno_cy/_cuda/[a-z]*.py"), *ROOT.glob("trueno_cy/**/gpu.py")]
    ):
        launcher = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for kernel in getattr(importlib.import_module(launcher), "all_kernels", list)():
            heading, lines = re.fullmatch(
                r'(?s)(.*#include "\w+.cu"\n)(.*)', kernel.source
            ).groups()
            requests, names = found.setdefault(heading, ({}, {}))
            requests[lines] = names[kernel.name] = None
    return {heading + "".join(requests): names for heading, (requests, names) in found.items()}


MODULES = modules()


@pytest.fixture(autouse=True)
def nvcc():
    require("nvcc")


def tool(name):
    return toolkit_root() / "bin" / name


def test_every_source_file_has_a_launcher():
    included = {name for source in MODULES for name in re.findall(r'#include "(.*)"', source)}
    assert {path.name for path in compiler.INCLUDE_DIRS[0].glob("*.cu")} <= included


@pytest.mark.cubins
@pytest.mark.parametrize("source", MODULES, ids=lambda source: next(iter(MODULES[source])))
def test_every_kernel_becomes_a_cubin_without_spills(source, tmp_path):
    module, ptx, cubin = (tmp_path / f"module.{kind}" for kind in ("cu", "ptx", "cubin"))
    module.write_text(source)
    includes = [f"-I{folder}" for folder in compiler.INCLUDE_DIRS]
    listed = run("g++", "-M", "-MG", "-nostdinc", "-xc++", *includes, module).split()
    text = "".join(
        Path(name).read_text() for name in listed if name.startswith((str(ROOT), str(module)))
    )
    is_specific = re.search(r"__CUDA_ARCH__ *[<>=!]", text)

    def assemble(architecture, options):
        # One PTX serves both, unless a source asks for its architecture.
        if is_specific or not ptx.exists():
            ptx.write_text(compiler.ptx_of(source, architecture))
        run(tool("ptxas"), f"-arch={architecture}", *options, ptx, "-o", cubin)
        return cubin.read_bytes()

    version, options = run(tool("ptxas"), "--version"), ["--warn-on-spills", "--warning-as-error"]
    for architecture in ("sm_75", "sm_90"):
        recipe = version, compiler.OPTIONS, architecture, options
        binary = cached(text, recipe, functools.partial(assemble, architecture, options))
        assert all(f".text.{name}\0".encode() in binary for name in MODULES[source])


@pytest.mark.cubins
def test_matmul_has_a_variant_for_sm_90():
    (source,) = (x for x in MODULES if "matmul.cu" in x and "TC_DTYPE float32" in x)
    bounds = r"multiply_large_tiles\([^)]*\)\s*\.maxntid 256, 1, 1\s*\.minnctapersm (\d)"
    assert re.findall(bounds, compiler.ptx_of(source, "sm_90")) == ["2"]


@pytest.mark.cubins
def test_contiguous_rows_fill_half_of_an_h100():
    kernel = reductions._row_kernel("std", "any", np.dtype(np.float32))
    registers, shared = figures.resources(kernel)
    assert shared < 8192 and figures.occupancy(256, registers, shared) >= 0.5


@pytest.mark.cubins
@pytest.mark.parametrize(("kind", "name", "pointer", "approximate"), DESCRIPTORS)
def test_the_ptx_of_each_rope_kernel(kind, name, pointer, approximate, tmp_path):
    kernel = getattr(kernels, kind)(32, 64, *[4] * (name == "batched_rope"), 10000.0)
    ptx = kernel.emit_ptx()
    assert kernel.name == name
    assert re.findall(r"\.entry (\w+)", ptx) == [name]
    assert ".target sm_75" in ptx and "_param_" not in ptx
    assert ("sin.approx.f32" in ptx) == ("cos.approx.f32" in ptx) == approximate
    assert (f".param .u64 {pointer}" if pointer else ".param .u32 position") in ptx
    assert ("ld.global.u32" in ptx) == bool(pointer)
    assert "ld.global.v4" in ptx and "st.global.v4" in ptx
    (tmp_path / "kernel.ptx").write_text(ptx)
    subprocess.run([tool("ptxas"), "-arch=sm_75", "kernel.ptx"], cwd=tmp_path, check=True)


@pytest.mark.cubins
def test_ptx_needs_no_pycuda():
    code = """
        import sys
        sys.modules["pycuda"] = None
        import trueno_cy as tc
        print(tc.gpu.kernels.RopeKernel(32, 64, 10000.0).emit_ptx("sm_90"))
    """
    assert ".target sm_90" in python(code)


def test_bad_descriptors():
    for make, error, message in [
        (lambda: kernels.RopeKernel(32, 63, 1e4), tc.ShapeError, "head_dim must be even"),
        (
            lambda: kernels.RopeKernel(0, 64, 1e4),
            tc.InvalidInputError,
            "num_heads must be at least 1",
        ),
        (lambda: kernels.RopeKernel(32, 64.0, 1e4), TypeError, "head_dim must be an integer"),
        (lambda: kernels.RopeKernel(32, 64, -1), tc.InvalidInputError, "theta"),
        (lambda: kernels.BatchedRopeKernel(32, 64, 0, 1e4), tc.InvalidInputError, "batch_size"),
        (lambda: kernels.PreciseRopeKernel(32, 64, 1e4, "neox"), tc.InvalidInputError, "layout"),
        (lambda: kernels.RopeKernel(32, 64).emit_ptx("sm_75 -G"), tc.InvalidInputError, "arch"),
        (lambda: kernels.RopeKernel(32, 64).emit_ptx("sm_11"), tc.GpuError, "sm_11"),
    ]:
        with pytest.raises(error, match=message):
            make()
