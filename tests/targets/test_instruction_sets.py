"""Every kernel gives the scalar bits on instruction sets that this machine may lack.

NEON runs under qemu and AVX-512 under Bochs. The scalar kernels are the ones that the rest of the
suite compares with the oracles.
"""

import os
import platform
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support.backends import CPU_BACKENDS
from tests.support.kernels import BUILD, shipped_objects
from tests.support.programs import ROOT, require, run

fcntl = pytest.importorskip("fcntl")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulators are set up for x86"),
]

HERE = Path(__file__).parent
SECTORS = 20 * 16 * 63
# Bochs 2.7 gets a rare float64 result wrong, and rounds a tie to float16 away from zero: 2049 gives
# 2050. The second shows in float16 arithmetic (j) and in casts from 16-bit integers (d and e).
MISCOMPUTED_BY_BOCHS = re.compile(
    r"map:(arcsinh|power_uniform|remainder):l|map:\w+:j|move:all:[de]"
)
BOCHS_SETTINGS = """\
megs: 64
cpu: model={model}, reset_on_triple_fault=0
display_library: term
ata0-master: type=disk, path=disk.img, mode=flat, cylinders=20, heads=16, spt=63
boot: disk
port_e9_hack: enabled=1
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
"""


def is_partial_build():
    """Whether `make build` was given TARGETS or DEBUG."""
    switches = ROOT / "build" / "switches"
    return switches.exists() and bool(switches.read_text().strip())


def link(compiler, machine, host, *flags, program):
    """Build the digest program around `host`, in a folder that later runs reuse."""
    require(compiler)
    folder = ROOT / "build" / "targets" / compiler
    folder.mkdir(parents=True, exist_ok=True)
    targets = BUILD["targets_of"](machine)
    # With no system under it, a program has no stack protector.
    is_protected = "stack-protector" in sysconfig.get_config_var("CFLAGS")
    # Two test files build here, and may run at once.
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if machine == "x86_64" and not is_protected and not is_partial_build():
            BUILD["write_lists"](folder)
            objects = shipped_objects(machine)
        else:
            objects = BUILD["compile_kernels"]([compiler], targets, folder)
    options = ["-O1", "-ffp-contract=off", f"-I{BUILD['CSRC']}", f"-I{folder}", "-o", program]
    sources = [HERE / host, HERE / "digest.c", *HERE.glob("families/*.c")]
    run(compiler, *options, *sources, *flags, *objects, "-lm" if host == "hosted.c" else "-lgcc")
    return program


def digests(output):
    return dict(re.findall(r"^(\w+:\w+:\w) ([0-9a-f]{16})\r?$", output, re.MULTILINE))


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return link("gcc", "x86_64", "hosted.c", program=tmp_path_factory.mktemp("native") / "program")


@pytest.fixture(scope="module")
def scalar(native):
    expected = digests(run(native, "scalar"))
    maps = [name for name in expected if name.startswith("map:")]
    assert len(maps) == sum(len(op.dtypes) for op in BUILD["operations"]())
    assert {"reduce:softmax:k", "scan:cumsum:l", "move:all:j"} <= expected.keys()
    for name, family in BUILD["FAMILIES"].items():
        covered = {line[-1] for line in expected if line.startswith(f"{name}:")}
        assert len(covered) == len(family.dtypes), name
    return expected


def test_the_digest_sees_the_other_roundings_of_sse2(native, scalar):
    sse2 = digests(run(native, "sse2"))
    assert sse2["map:add:k"] == scalar["map:add:k"]
    assert sse2["map:gelu:k"] != scalar["map:gelu:k"]
    assert sse2["reduce:dot:l"] != scalar["reduce:dot:l"]
    assert sse2["matmul:tiles:k"] != scalar["matmul:tiles:k"]
    assert sse2["matmul:tiles:f"] == scalar["matmul:tiles:f"]


def test_neon(scalar, tmp_path):
    require("qemu-aarch64")
    program = link(
        "aarch64-linux-gnu-gcc", "aarch64", "hosted.c", "-static", program=tmp_path / "a"
    )
    assert digests(run("qemu-aarch64", program, "neon")) == scalar
    assert digests(run("qemu-aarch64", program, "scalar")) == scalar


def test_avx2(native, scalar):
    require("qemu-x86_64")
    assert digests(run("qemu-x86_64", "-cpu", "Haswell", native, "avx2")) == scalar
    assert run("qemu-x86_64", "-cpu", "Haswell", native, "avx512") == "unavailable\n"


def test_a_cpu_without_avx_or_fma(native, scalar):
    require("qemu-x86_64")
    old = ["qemu-x86_64", "-cpu", "Nehalem", native]
    assert run(*old, "avx2") == "unavailable\n"
    assert digests(run(*old, "sse2")) == digests(run(native, "sse2"))
    assert digests(run(*old, "scalar")) == scalar


def under_bochs(tmp_path, model, *extras):
    """Return what the digest program prints with AVX2, and with AVX-512."""
    require("bochs", "objcopy")
    bare = ["-static", "-nostdlib", "-no-pie", "-Wl,--build-id=none"]
    layout = ["-ffreestanding", "-T", HERE / "bare.ld"]
    program = link("gcc", "x86_64", "bare.c", *bare, *layout, *extras, program=tmp_path / "bare")
    run("objcopy", "-O", "binary", program, tmp_path / "image.bin")
    flat = ["-Wl,-Ttext=0x7C00,-e,0x7C00,--oformat=binary", f"-DSECTORS={SECTORS}"]
    run("gcc", *bare, *flat, HERE / "boot.S", "-o", tmp_path / "boot.bin")
    disk = (tmp_path / "boot.bin").read_bytes()[:512] + (tmp_path / "image.bin").read_bytes()
    (tmp_path / "disk.img").write_bytes(disk.ljust(512 * SECTORS, b"\0"))
    (tmp_path / "settings").write_text(BOCHS_SETTINGS.format(model=model))
    # Debian's Bochs starts in its debugger, and exits with 1 when the machine shuts down.
    output = subprocess.run(
        ["bochs", "-q", "-f", "settings"],
        input=b"continue\n",
        cwd=tmp_path,
        env=os.environ | {"TERM": "vt100"},
        capture_output=True,
        timeout=600,
    )
    return output.stdout.decode(errors="replace").split("TARGET")[1:]


def test_avx512(scalar, tmp_path):
    avx2, avx512 = map(digests, under_bochs(tmp_path, "corei7_skylake_x"))
    assert avx512 == avx2
    # Where Bochs errs, agreeing with the AVX2 code has to do. Real CPUs and qemu get that right.
    differing = [name for name in scalar if avx512[name] != scalar[name]]
    assert [name for name in differing if not MISCOMPUTED_BY_BOCHS.fullmatch(name)] == []


@pytest.mark.parametrize("target", ["avx2", "avx512"])
def test_on_this_cpu(native, scalar, target):
    if target not in CPU_BACKENDS:
        pytest.skip(f"this CPU or build lacks {target}")
    assert digests(run(native, target)) == scalar
