"""The dtype table of `csrc/common/dtypes.h`, and the macros that make a source that of one dtype.

The build loads this file on its own, so it imports nothing from the package.
"""

import os
import re

import numpy as np

# `pathlib` would add a tenth to the time that the package takes to import.
with open(os.path.join(os.path.dirname(__file__), "..", "csrc", "common", "dtypes.h")) as _file:
    _TABLE = _file.read()
C_TYPES: dict[str, str] = dict(re.findall(r"\bX\((\w+), \w+, (\w+)\)", _TABLE))
DTYPES = tuple(map(np.dtype, C_TYPES))  # in the order of their codes
# Several share a lane, and have only the reductions that keep their width.
PACKED_DTYPES = [dtype.name for dtype in DTYPES if dtype.kind in "iu" and dtype.itemsize < 4]
KERNEL_DTYPES = [dtype.name for dtype in DTYPES if dtype.kind == "b" or dtype.itemsize >= 4]


def dtype_macros(dtype: str) -> dict[str, object]:
    kind = "boolean" if dtype == "bool" else "real" if "float" in dtype else "integer"
    packing = {"TC_ELEMENT_BITS": 8 if "8" in dtype else 16} if dtype in PACKED_DTYPES else {}
    kind = "packed" if packing else kind
    return packing | {
        "TC_DTYPE": dtype,
        "TC_BITS": 64 if "64" in dtype else 32,
        "TC_REAL": int(kind == "real"),
        "TC_SIGNED": int(dtype.startswith("int")),
        "TC_MATH_HEADER": f'"math/{kind}.h"',
        "TC_STAGES_HEADER": f'"reduce/{kind}_stages.h"',
        "TC_KERNELS_HEADER": f'"reduce/{kind}_kernels.h"',
    }
