"""VNNI and NEON's dot products are found where they exist, and give the scalar bits."""

import pytest

from tests.support.programs import require, run
from tests.targets import test_instruction_sets
from tests.targets.test_instruction_sets import BUILD, HERE, digests, link, under_bochs

pytestmark = test_instruction_sets.pytestmark

ONLY_QUANT = [HERE / "dot_products.c", "-Wl,--wrap=digest"]


@pytest.fixture(scope="module")
def scalar(tmp_path_factory):
    program = tmp_path_factory.mktemp("scalar") / "program"
    link("gcc", "x86_64", "hosted.c", *ONLY_QUANT, program=program)
    expected = digests(run(program, "scalar"))
    assert list(expected) == ["quant:all:k"]
    return expected


def test_neon(scalar, tmp_path):
    require("qemu-aarch64")
    flags, program = [*ONLY_QUANT, "-static"], tmp_path / "program"
    link("aarch64-linux-gnu-gcc", "aarch64", "hosted.c", *flags, program=program)
    for cpu, kind in (("cortex-a76", "FUSED"), ("cortex-a53", "PLAIN")):
        output = run("qemu-aarch64", "-cpu", cpu, program, "neon")
        assert (output.split()[0], digests(output)) == (kind, scalar)


def test_vnni(scalar, tmp_path):
    # Bochs lacks AVX-VNNI, so the AVX2 kernels get AVX-512's encoding of the same instruction.
    flags = ["-DTC_TARGET=avx2", "-DTC_TARGET_avx2", *BUILD["TARGET_FLAGS"]["avx2"]]
    flags += ['-DVNNI="vpdpbusd"', "-Dtc_has_avx_vnni=tc_has_avx512_vnni", f"-I{BUILD['CSRC']}"]
    source, recoded = BUILD["CSRC"] / "quant" / "quant.c", tmp_path / "quant.o"
    run(
        "gcc",
        *BUILD["_FLAGS"],
        *flags,
        *BUILD["dtype_flags"]("float32"),
        "-c",
        source,
        "-o",
        recoded,
    )
    in_place = [recoded, "-Wl,--allow-multiple-definition"]
    outputs = under_bochs(tmp_path, "corei7_icelake_u", *ONLY_QUANT, *in_place)
    assert [(each.split()[0], digests(each)) for each in outputs] == [("FUSED", scalar)] * 2
