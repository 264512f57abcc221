"""Every C header includes what it uses, but for the parts of simd/ and math/."""

import shutil
import sysconfig

import numpy as np
import pytest

from tests.support.kernels import BUILD
from tests.support.programs import run

CSRC = BUILD["CSRC"]
FOLDERS = sorted({path.parent.name for path in CSRC.glob("*/*.h")} - {"simd", "math"})
# By the first word of a header's name; the others are compiled for float32.
DTYPES = {"boolean": "bool", "integer": "int32", "packed": "int8", "ql": "float64"}


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")
@pytest.mark.parametrize("folder", FOLDERS)
def test_each_header_compiles_alone(folder, tmp_path):
    flags = ["-fsyntax-only", "-Werror=implicit-function-declaration", "-DTC_TARGET=scalar"]
    flags += ["-DTC_TARGET_scalar", "-I", CSRC, "-I", np.get_include()]
    flags += ["-I", sysconfig.get_path("include"), "-I", tmp_path]
    BUILD["write_lists"](tmp_path)
    for header in (CSRC / folder).glob("*.h"):
        source = tmp_path / f"{header.stem}.c"
        source.write_text(f'#include "{folder}/{header.name}"\n')
        dtype = DTYPES.get(header.stem.partition("_")[0], "float32")
        run("gcc", *flags, *BUILD["dtype_flags"](dtype), source)
