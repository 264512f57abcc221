"""Writes the API's index pages and the table of support, from the package itself."""

import operator
import shutil
from collections.abc import Iterator
from pathlib import Path

import trueno_cy as tc
from trueno_cy._dispatch import registry
from trueno_cy._ops.elementwise.table import SECTIONS

_MODULES = ("linalg", "fft", "integer", "nn", "quant", "gpu", "gpu.kernels", "profiling")
# The title for what these modules define. The first prefix that fits counts.
_TITLES = {
    "_ops.reduce.normalization": "Softmax and rescaling",
    "_ops.reduce": "Reductions",
    "_ops.scan": "Running totals and differences",
    "_ops.order": "Medians, sorting and searching",
    "_ops.bincount": "Counting and selecting",
    "_ops.histogram": "Counting and selecting",
    "_ops.indexing": "Counting and selecting",
    "_ops.elementwise.parts": "Complex numbers",
    "_ops.elementwise": "Arithmetic",
    "_ops.matmul": "Matrices",
    "_ops.eigen": "Matrices",
    "_ops.solve": "Matrices",
    "_ops.einsum": "Matrices",
    "_ops.copy": "Matrices",
    "_ops.fft": "Fourier transforms",
    "_ops.convolve": "Convolutions and distances",
    "_ops.windows": "Moving windows",
    "_ops.distance": "Convolutions and distances",
}
_LAST = ("Transformers", "GPU", "Profiling and tracing", "Backends and threads", "Errors")
_TITLES_BY_NAME = {
    "Accelerating code": ("accelerate", "fuse"),
    "Transformers": ("nn", "quant"),
    "GPU": ("gpu",),
    "Profiling and tracing": ("profile", "trace", "profiling"),
    "Backends and threads": (*tc.backends.__all__, "Vector"),
    "Errors": tuple(tc.errors.__all__),
}


def _get(name: str) -> object:
    return operator.attrgetter(name)(tc)


def _public_names() -> Iterator[str]:
    """Yield one name for each function and class, leaving out its aliases."""
    inner = [f"{module}.{name}" for module in _MODULES for name in _get(module).__all__]
    seen = set()
    for name in (*sorted(tc.__all__), *inner):
        value = _get(name)
        is_alias = name.rpartition(".")[2] != getattr(value, "__name__", None)
        is_numpys = getattr(value, "__module__", "").startswith("numpy")
        if callable(value) and not (is_alias or is_numpys) and id(value) not in seen:
            seen.add(id(value))
            yield name


def _title(name: str) -> str:
    for title, names in _TITLES_BY_NAME.items():
        if name.partition(".")[0] in names:
            return title
    for title, rows in SECTIONS.items():
        if any(row.public_name == _get(name).__name__ for row in rows):
            return title
    module = _get(name).__wrapped__.__module__.removeprefix("trueno_cy.")
    family = module.split(".")[1].replace("_", " ").capitalize()
    return next((title for prefix, title in _TITLES.items() if module.startswith(prefix)), family)


def _sections() -> dict[str, list[str]]:
    sections = {title: [] for title in ("Accelerating code", *SECTIONS, *_TITLES.values())}
    for name in _public_names():
        sections.setdefault(_title(name), []).append(name)
    return dict(sorted(sections.items(), key=lambda x: x[0] in _LAST and 1 + _LAST.index(x[0])))


def _heading(title: str, underline: str) -> str:
    return f"{title}\n{underline * len(title)}\n\n"


def _support(names: list[str]) -> Iterator[str]:
    for name in names:
        if record := registry.named(_get(name).__name__):
            marks = (record.numpy_func, record.gpu, record.dask, record.fuses)
            cells = [f"`{name} <trueno_cy.{name}>`", ", ".join(record.dtypes)]
            cells += ["yes" if mark else "" for mark in marks]
            yield "   " + ", ".join(f'"{cell}"' for cell in cells) + "\n"


def write_pages(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tables = ""
    for number, (title, names) in enumerate(_sections().items()):
        listing = (
            ".. currentmodule:: trueno_cy\n\n.. autosummary::\n   :toctree:\n   :nosignatures:\n\n"
        )
        listing += "".join(f"   {name}\n" for name in names)
        (folder / f"section_{number:02}.rst").write_text(_heading(title, "=") + listing)
        if rows := "".join(_support(names)):
            tables += _heading(title, "-") + ".. csv-table::\n   :widths: 26 38 9 9 9 9\n"
            tables += f"   :header: Function, Dtypes, Drop-in, GPU, Dask, Fused\n\n{rows}\n"
    (folder / "support.txt").write_text(tables)
