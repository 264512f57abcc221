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
ALL_DTYPES = tuple(map(np.dtype, C_TYPES))  # in the order of their codes
DTYPES = tuple(dtype for dtype in ALL_DTYPES if dtype.kind != "c")  # those that every family reads
COMPLEX_DTYPES = ALL_DTYPES[len(DTYPES) :]
# Several share a lane, and have only the reductions that keep their width.
PACKED_DTYPES = [dtype.name for dtype in DTYPES if dtype.kind in "iu" and dtype.itemsize < 4]
KERNEL_DTYPES = [dtype.name for dtype in DTYPES if dtype.kind == "b" or dtype.itemsize >= 4]
# Whose bodies do the elementwise work of the other dtypes.
COMPUTED_IN = dict.fromkeys(PACKED_DTYPES, "int32")
COMPUTED_IN |= {"float16": "float32", "complex64": "float32", "complex128": "float64"}


def dtype_macros(dtype: str) -> dict[str, object]:
    stored, computed = np.dtype(dtype), np.dtype(COMPUTED_IN.get(dtype, dtype))
    kind = {"b": "boolean", "f": "real", "c": "complex"}.get(stored.kind, "integer")
    kind = "packed" if dtype in PACKED_DTYPES else kind
    extra = {"TC_ELEMENT_BITS": 8 * stored.itemsize} if stored.itemsize < computed.itemsize else {}
    extra = {"TC_COMPLEX": 1} if kind == "complex" else extra
    return extra | {
        "TC_DTYPE": dtype,
        "TC_BITS": 64 if computed.itemsize == 8 else 32,
        "TC_REAL": int(computed.kind == "f"),
        "TC_SIGNED": int(dtype.startswith("int")),
        "TC_MATH_HEADER": f'"math/{kind}.h"',
        "TC_STAGES_HEADER": f'"reduce/{kind}_stages.h"',
        "TC_KERNELS_HEADER": f'"reduce/{kind}_kernels.h"',
    }
