"""The build knows what each module reads, and which instruction sets it was asked for."""

import runpy

import pytest

from tests.support.kernels import BUILD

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
