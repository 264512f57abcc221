"""The macros that make C and CUDA sources those of one dtype.

The build loads this file on its own, so it imports nothing from the package.
"""

# Several share a lane, and have only the reductions that keep their width.
PACKED_DTYPES = ("int8", "uint8", "int16", "uint16")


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
