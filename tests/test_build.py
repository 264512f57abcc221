"""The build knows what each module reads and which switches it had, and keeps what we wrote."""

import platform
import runpy
import sys

import pytest

from tests.support.kernels import BUILD
from tests.support.programs import ROOT, require, run
from trueno_cy._array import loop

dependencies = runpy.run_path(str(BUILD["CSRC"] / "tools" / "cython_build.py"))["dependencies"]

FILES = {
    "a/b/module.pyx": (
        "from . cimport (sibling,  # not unread\n    other as o)\n"
        "from ...core.absolute cimport name\ncimport package.core.dotted\n"
        "from libc.math cimport ceil"
    ),
    "a/b/module.pxd": "from package.core cimport own",
    "a/b/sibling.pxd": 'cdef extern from "family/family.h" nogil:\n    pass',
    "a/b/other.pxd": "from .sibling cimport name\nfrom . cimport module",
    "core/absolute.pxd": "",
    "core/dotted.pxd": "",
    "core/own.pxd": "",
    "csrc/family/family.h": '#include "beside.h"\n#include <stddef.h>',
    "csrc/family/beside.h": "",
}
UNREAD = {"a/b/unread.pxd": "", "a/b/sibling.pyx": "from . cimport unread", "csrc/unread.h": ""}


def test_a_module_depends_on_what_it_reads_and_nothing_else(tmp_path):
    package = tmp_path.resolve() / "package"
    for name, text in (FILES | UNREAD).items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text + "\n")
    source, *read = (package / name for name in FILES)
    assert dependencies(source, package) == set(read)


def test_the_choice_of_targets():
    choose = BUILD["chosen_targets"]
    assert choose("x86_64", "") == ["scalar", "sse2", "avx2", "avx512"]
    assert choose("x86_64", "avx512,sse2") == ["scalar", "sse2", "avx512"]
    assert choose("aarch64", "scalar") == ["scalar"]
    with pytest.raises(SystemExit, match="some of scalar, neon, got 'avx2'"):
        choose("aarch64", "avx2")


PROBE = """
#ifdef __OPTIMIZE__
const char *level = "built optimised";
#else
const char *level = "built plain";
#endif
"""
# Builds one small module as setup.py builds the drivers, without the kernels.
BUILD_PROBE = """
import pathlib, runpy, setuptools, sys
ours, folder = runpy.run_path("setup.py"), sys.argv[1]
ours["KERNEL_BUILD"].update(compile_kernels=lambda *_, **__: [], units=lambda _: [])
probe = ours["extension"](pathlib.Path(folder, "probe.c"))
probe.name = "probe"
command = ours["BuildWithKernels"](setuptools.Distribution({"ext_modules": [probe]}))
command.build_lib = command.build_temp = folder
command.ensure_finalized()
command.run()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="looks for a .so file")
def test_a_module_is_rebuilt_when_its_flags_change_and_only_then(tmp_path):
    pytest.importorskip("Cython")

    def build(debug):
        run(sys.executable, "-c", BUILD_PROBE, tmp_path, cwd=ROOT, TRUENO_DEBUG=debug)
        (module,) = tmp_path.glob("probe.*.so")
        return module.read_bytes(), module.stat().st_mtime_ns

    (tmp_path / "probe.c").write_text(PROBE)
    assert b"built plain" in build("plain")[0]
    optimised = build("")
    assert b"built optimised" in optimised[0]
    assert build("") == optimised
    assert b"built plain" in build("plain")[0]


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="x86 Linux")
def test_the_compiler_keeps_the_prefetches_of_the_loop_engine():
    require("objdump")
    assert "\tprefetcht0" in run("objdump", "--disassemble", loop.__file__)
