"""How the C kernels are compiled: targets, flags, generated lists and translation units.

`setup.py` and the cross-compilation tests share it, so that both build the same thing.
"""

import ast
import os
import runpy
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

CSRC = Path(__file__).resolve().parents[1]
_DTYPES = runpy.run_path(str(CSRC.parent / "_array" / "dtype_macros.py"))

TARGET_FLAGS = {
    "scalar": ["-fno-tree-vectorize", "-fno-tree-slp-vectorize"],
    "sse2": [],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
    "neon": [],
}
_TARGETS_OF_MACHINE = {"x86_64": ["sse2", "avx2", "avx512"], "aarch64": ["neon"], "arm64": ["neon"]}

# These follow the user's CFLAGS, so that none of those can change the bits.
_FLAGS = [
    "-std=gnu11",
    "-O2",
    "-g0",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-fast-math",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-Wall",
    "-Wno-psabi",
]
_VECTORISE = ("-O3",)  # for the sources with plain loops
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# These watch every member of every inlined vector, which takes the compiler many minutes.
_SANITIZED_KERNELS = [
    "-O1",
    *SANITIZERS,
    "-fno-sanitize=null,alignment,object-size,pointer-overflow",
    "-fno-sanitize-address-use-after-scope",
]

_INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
# The C type that stores each dtype, and what decodes and encodes it.
_STORAGE = {
    "bool": ("uint8_t", "TRUTH", "TRUTH"),
    **{name: (f"{name}_t", "AS_IS", "AS_IS") for name in _INTEGERS},
    "float16": ("uint16_t", "from_float16", "to_float16"),
    "float32": ("float", "AS_IS", "AS_IS"),
    "float64": ("double", "AS_IS", "AS_IS"),
}
KERNEL_DTYPES = ["float32", "float64", "int32", "uint32", "int64", "uint64", "bool"]
_REALS = ["float32", "float64"]


class Family(NamedTuple):
    """Kernels in `<name>.c`, which exports a `struct tc_<name>` for each dtype."""

    dtypes: list[str]
    flags: tuple[str, ...] = ()


_FAMILIES = {
    "arg_reduce": Family(["uint8", "uint16"], _VECTORISE),
    "attention": Family(_REALS),
    "chain": Family(_REALS),
    "convolve": Family([*_REALS, "int64"]),
    "distance": Family(_REALS),
    "eigen": Family(_REALS),
    "hash": Family(["uint64"]),
    "layer_norm": Family(_REALS),
    "matmul": Family([*_REALS, "int32", "int64"]),
    "quant": Family(["float32"]),
    "rope": Family(_REALS, _VECTORISE),
}
_SCAN_DTYPES = [*_REALS, "int64"]


class Unit(NamedTuple):
    name: str
    source: str
    flags: list[str]


def targets_of(machine: str) -> list[str]:
    return ["scalar", *_TARGETS_OF_MACHINE.get(machine, [])]


def chosen_targets(machine: str, names: str) -> list[str]:
    """Return scalar and the targets in a comma-separated list, or all if the list is empty."""
    known = targets_of(machine)
    chosen = names.replace(",", " ").split() or known
    if not set(chosen) <= set(known):
        raise SystemExit(f"TRUENO_TARGETS must list some of {', '.join(known)}, got {names!r}")
    return [target for target in known if target in ("scalar", *chosen)]


def _without_ccache(compiler: Sequence[str]) -> list[str]:
    return [word for word in compiler if Path(word).name != "ccache"]


def with_ccache(compiler: Sequence[str]) -> list[str]:
    """Put ccache, if it is installed, before a compiler that runs in the checkout's top folder."""
    # Relative paths let one checkout use what another compiled.
    os.environ.setdefault("CCACHE_BASEDIR", str(CSRC.parents[1]))
    os.environ.setdefault("CCACHE_NOHASHDIR", "1")
    return ["ccache", *_without_ccache(compiler)] if shutil.which("ccache") else list(compiler)


def operations() -> list[Any]:
    return list(runpy.run_path(str(CSRC.parent / "_ops" / "elementwise" / "table.py"))["ROWS"])


def _kind(dtype: str) -> str:
    return "bools" if dtype == "bool" else "real" if "float" in dtype else "integer"


def _map_list(dtype: str) -> Iterator[str]:
    kind = _kind(dtype)
    for row, op in enumerate(operations()):
        if dtype in op.dtypes:
            first, *_, result = (
                "mask" if t == "bool" != dtype else kind for t in op.signature(dtype)
            )
            yield f"MAP({row}, {op.name}, {op.arity}, {first}, {kind}, {result})"


def _conversion_list() -> Iterator[str]:
    for source, (source_type, decode, _) in _STORAGE.items():
        for target, (target_type, _, encode) in _STORAGE.items():
            # C leaves float to integer undefined, and float16 is reached from float32 alone.
            undefined = "float" in source and "int" in target
            rounds_twice = target == "float16" and source != "float32"
            needed = source != target and (source in KERNEL_DTYPES or target in KERNEL_DTYPES)
            if needed and not undefined and not rounds_twice:
                fields = (source, source_type, decode, target, target_type, encode)
                yield f"CONVERT({', '.join(fields)})"


def _family_list() -> Iterator[str]:
    for name, family in _FAMILIES.items():
        yield from (f"FAMILY({name}, {dtype})" for dtype in family.dtypes)


def write_lists(folder: Path) -> None:
    """Write the instantiation lists, leaving unchanged ones with their old dates."""
    folder.mkdir(parents=True, exist_ok=True)
    lists = {f"map_{dtype}.inc": _map_list(dtype) for dtype in KERNEL_DTYPES}
    lists |= {"conversions.inc": _conversion_list(), "families.inc": _family_list()}
    for name, lines in lists.items():
        path, text = folder / name, "\n".join(lines) + "\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def dtype_flags(dtype: str) -> list[str]:
    macros = _DTYPES["dtype_macros"](dtype) | {"TC_MAP_LIST": f'"map_{dtype}.inc"'}
    return [f"-D{name}={value}" for name, value in macros.items()]


def _units(targets: Sequence[str]) -> Iterator[Unit]:
    for target in targets:
        flags = [f"-DTC_TARGET={target}", f"-DTC_TARGET_{target}", *TARGET_FLAGS[target]]
        for dtype in KERNEL_DTYPES:
            for family in ["elementwise", "reduce", *["scan"] * (dtype in _SCAN_DTYPES)]:
                plain = family == "scan" or (family == "elementwise" and _kind(dtype) == "integer")
                options = [*_VECTORISE * plain, *flags, *dtype_flags(dtype)]
                yield Unit(f"{family}_{target}_{dtype}", f"{family}.c", options)
        for dtype in _DTYPES["PACKED_DTYPES"]:
            options = [*_VECTORISE, *flags, *dtype_flags(dtype)]
            yield Unit(f"reduce_{target}_{dtype}", "reduce.c", options)
        for name, (dtypes, own_flags) in _FAMILIES.items():
            for dtype in dtypes:
                options = [*own_flags, *flags, *dtype_flags(dtype)]
                yield Unit(f"{name}_{target}_{dtype}", f"{name}.c", options)
        yield Unit(f"copy_{target}", "copy.c", [*_VECTORISE, *flags])
        yield Unit(f"table_{target}", "table.c", flags)
    absent = [f"-DTC_WITHOUT_{target}" for target in TARGET_FLAGS if target not in targets]
    yield Unit("detect", "detect.c", absent)


def _is_fresh(product: Path, command: list[str]) -> bool:
    """Whether the same command made `product` after every file it read was last changed."""
    try:
        inputs = product.with_suffix(".d").read_text().replace("\\\n", " ").split()[1:]
        newest = max(os.path.getmtime(CSRC.parents[1] / path) for path in inputs)
        recorded = _without_ccache(ast.literal_eval(product.with_suffix(".command").read_text()))
        same_command = recorded == _without_ccache(command)
        return same_command and product.stat().st_mtime > newest
    except OSError:
        return False


def compile_kernels(
    compiler: Sequence[str], targets: Sequence[str], folder: Path, sanitize: bool = False
) -> list[Path]:
    """Compile what is out of date, on every core, and return all the object files.

    With `sanitize`, the last of the targets gets the sanitizers.
    """
    folder, compiler = folder.resolve(), with_ccache(compiler)
    write_lists(folder)

    def build(unit: Unit) -> Path:
        product = folder / f"{unit.name}.o"
        checks = _SANITIZED_KERNELS * (sanitize and f"-DTC_TARGET={targets[-1]}" in unit.flags)
        command = [*compiler, *_FLAGS, *unit.flags, *checks, f"-I{CSRC}", f"-I{folder}"]
        (source,) = CSRC.glob(f"*/{unit.source}")
        command += ["-MMD", "-c", str(source), "-o", str(product)]
        if not _is_fresh(product, command):
            subprocess.run(command, check=True, cwd=CSRC.parents[1])
            product.with_suffix(".command").write_text(repr(command))
        return product

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(build, _units(targets)))
