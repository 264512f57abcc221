"""How the C kernels are compiled: targets, flags, generated lists and translation units.

`setup.py` and the cross-compilation tests share it, so that both build the same thing.
"""

import ast
import functools
import itertools
import os
import re
import runpy
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

CSRC = Path(__file__).resolve().parents[1]
_DTYPES = runpy.run_path(str(CSRC.parent / "_array" / "dtypes.py"))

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
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# These watch every member of every inlined vector, which takes the compiler many minutes.
_SANITIZED_KERNELS = [
    "-O1",
    *SANITIZERS,
    "-fno-sanitize=null,alignment,object-size,pointer-overflow",
    "-fno-sanitize-address-use-after-scope",
]

_C_TYPES: dict[str, str] = _DTYPES["C_TYPES"]
# What makes a number of C from the dtypes that are not stored as one.
_DECODERS = {"bool": "TRUTH", "float16": "from_float16"}


class Family(NamedTuple):
    """Kernels in `<name>.c`, which exports a `struct tc_<name>` for each target and dtype.

    That file gives these fields in comments such as `// Dtypes: float32 float64`. Its kernels are
    linked into the Cython modules that call `tc_<name>_for`.
    """

    dtypes: Sequence[str]
    vectorised: Sequence[str] = ()  # the dtypes whose plain loops need -O3
    baseline: Sequence[str] = ()  # other sources, which are compiled once
    calls: Sequence[str] = ()  # other families, whose kernels these call


def _declared_families() -> Iterator[tuple[str, Family]]:
    pattern = re.compile(r"^// (Dtypes|Vectorised|Baseline|Calls): (.*)", re.MULTILINE)
    for source in sorted(CSRC.glob("*/*.c")):
        if fields := pattern.findall(source.read_text("utf-8")):
            yield source.stem, Family(**{name.lower(): words.split() for name, words in fields})


FAMILIES = dict(_declared_families())
_ELEMENTWISE = Family(list(_C_TYPES), [name for name in _C_TYPES if "int" in name] + ["float16"])


class Unit(NamedTuple):
    family: str  # "kernels" for those that all drivers share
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
    # Relative paths let one checkout use what another compiled, so this must name our own.
    os.environ["CCACHE_BASEDIR"] = str(CSRC.parents[1])
    os.environ.setdefault("CCACHE_NOHASHDIR", "1")
    return ["ccache", *_without_ccache(compiler)] if shutil.which("ccache") else list(compiler)


@functools.cache
def operations() -> list[Any]:
    return list(runpy.run_path(str(CSRC.parent / "_ops" / "elementwise" / "table.py"))["ROWS"])


def _kinds(op: Any, dtype: str) -> Iterator[str]:
    """Say how the kernel loads each argument and stores the result: see `elementwise/*_loop.h`."""
    kind = "bools" if dtype == "bool" else "real" if "float" in dtype else "integer"
    kind = "half" if dtype == "float16" else "narrow" if dtype in _DTYPES["PACKED_DTYPES"] else kind
    for place, name in enumerate(op.signature(dtype)):
        if "complex" not in dtype:
            yield "mask" if name == "bool" != dtype else "reversed" if op.reverses(dtype) else kind
        elif name != dtype:
            yield "truths" if name == "bool" else "part"
        elif op.on_complex.by_parts:
            yield "pairs"
        else:
            yield "flagged" if place == op.arity and op.on_complex.selects else "complex"


def _map_list(dtype: str) -> Iterator[str]:
    for row, op in enumerate(operations()):
        if dtype in op.dtypes:
            *inputs, result = _kinds(op, dtype)
            kinds, prefetches = f"{inputs[0]}, {inputs[-1]}, {result}", int(op.cost >= 0.25)
            yield f"MAP({row}, {op.name}, {prefetches}, {op.arity}, {kinds})"


def _conversion(source: str, target: str) -> tuple[str, ...] | None:
    """Return the last arguments of a CONVERT in `copy.c`."""
    stored, decode = _C_TYPES[source], _DECODERS.get(source, "AS_IS")
    part = _C_TYPES[_DTYPES["COMPUTED_IN"].get(target, target)]
    if "complex" in source and "complex" in target:
        return "BY_PARTS", _C_TYPES[_DTYPES["COMPUTED_IN"][source]], decode, part, "AS_IS"
    if target == "bool":
        return "PLAIN", stored, "EITHER_PART" if "complex" in source else decode, part, "TRUTH"
    # NumPy warns of dropping an imaginary part, and C leaves float to integer undefined.
    if "complex" in source or ("float" in source and "int" in target):
        return None
    if "complex" in target:
        return "TO_COMPLEX", stored, decode, part, "AS_IS"
    if {source, target} == {"float16", "float32"}:
        return ("WIDEN_HALVES" if source == "float16" else "ROUND_TO_HALVES",)
    if target == "float16":
        encode = "rounded_to_odd" if source == "float64" else "AS_IS"
        return "THROUGH_FLOATS", stored, decode, part, encode
    return "PLAIN", stored, decode, _C_TYPES[target], "AS_IS"


def _conversion_list() -> Iterator[str]:
    for source, target in itertools.permutations(_C_TYPES, 2):
        if fields := _conversion(source, target):
            yield f"CONVERT({', '.join((source, target, *fields))})"


def _family_list() -> Iterator[str]:
    for name, family in FAMILIES.items():
        yield from (f"FAMILY({name}, {dtype})" for dtype in family.dtypes)


def write_if_changed(path: Path, text: str) -> None:
    """Leave an unchanged file with its old date, so that what depends on it is not rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_lists(folder: Path) -> None:
    """Write the instantiation lists."""
    lists = {f"map_{dtype}.inc": _map_list(dtype) for dtype in _C_TYPES}
    lists |= {"conversions.inc": _conversion_list(), "families.inc": _family_list()}
    for name, lines in lists.items():
        write_if_changed(folder / name, "\n".join(lines) + "\n")


def dtype_flags(dtype: str) -> list[str]:
    macros = _DTYPES["dtype_macros"](dtype) | {"TC_MAP_LIST": f'"map_{dtype}.inc"'}
    return [f"-D{name}={value}" for name, value in macros.items()]


def _target_flags(target: str) -> list[str]:
    return [f"-DTC_TARGET={target}", f"-DTC_TARGET_{target}", *TARGET_FLAGS[target]]


def _instances(owner: str, name: str, family: Family, targets: Sequence[str]) -> Iterator[Unit]:
    for target, dtype in itertools.product(targets, family.dtypes):
        flags = [*["-O3"] * (dtype in family.vectorised), *_target_flags(target)]
        yield Unit(owner, f"{name}_{target}_{dtype}", name, flags + dtype_flags(dtype))


def _instance_list(family: Family, targets: Sequence[str]) -> str:
    pairs = itertools.product(targets, family.dtypes)
    entries = (f"INSTANCE({list(TARGET_FLAGS).index(t)}, {t}, {dtype})" for t, dtype in pairs)
    return f"-DTC_INSTANCES={' '.join(entries)}"


def units(targets: Sequence[str]) -> Iterator[Unit]:
    yield from _instances("kernels", "elementwise", _ELEMENTWISE, targets)
    for target in targets:
        flags, index = _target_flags(target), list(TARGET_FLAGS).index(target)
        halves = ["-mf16c"] * ("-mavx2" in flags)  # no CPU has AVX2 without it
        yield Unit("kernels", f"copy_{target}", "copy", ["-O3", *flags, *halves])
        listed = [_instance_list(_ELEMENTWISE, [target]), f"-DTC_TARGET_INDEX={index}"]
        yield Unit("kernels", f"table_{target}", "table", flags + listed)
    absent = [f"-DTC_WITHOUT_{target}" for target in TARGET_FLAGS if target not in targets]
    yield Unit("kernels", "detect", "detect", absent)
    for name, family in FAMILIES.items():
        yield from _instances(name, name, family, targets)
        yield Unit(name, name, "accessor", [f"-DTC_FAMILY={name}", _instance_list(family, targets)])
        yield from (Unit(name, f"{name}_{source}", source, []) for source in family.baseline)


def families_in(module: Path) -> set[str]:
    """Return the families whose kernels the generated C of a Cython module needs."""
    code = re.sub(r"/\*.*?\*/", "", module.read_text("utf-8"), flags=re.DOTALL)
    # A pattern that begins with a literal is found ten times sooner.
    names = set(re.findall(r"tc_(?<!\wtc_)(\w+)_for\(", code))
    return names.union(*(FAMILIES[name].calls for name in names & FAMILIES.keys()))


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
    """Compile what is out of date, on every core, and return the object file of each unit.

    With `sanitize`, the last of the targets gets the sanitizers.
    """
    folder, compiler = folder.resolve(), with_ccache(compiler)
    write_lists(folder)

    def build(unit: Unit) -> Path:
        product = folder / f"{unit.name}.o"
        checks = _SANITIZED_KERNELS * (sanitize and f"-DTC_TARGET={targets[-1]}" in unit.flags)
        command = [*compiler, *_FLAGS, *unit.flags, *checks, f"-I{CSRC}", f"-I{folder}"]
        (source,) = CSRC.glob(f"*/{unit.source}.c")
        command += ["-MMD", "-c", str(source), "-o", str(product)]
        if not _is_fresh(product, command):
            subprocess.run(command, check=True, cwd=CSRC.parents[1])
            product.with_suffix(".command").write_text(repr(command))
        return product

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(build, units(targets)))
