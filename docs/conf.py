"""Sphinx settings. The API reference is written from the package on every build."""

import operator
from pathlib import Path

import trueno_cy as tc
from trueno_cy._ops.convolve import api as convolutions
from trueno_cy._ops.copy import api as copying
from trueno_cy._ops.distance import api as distances
from trueno_cy._ops.elementwise.table import SECTIONS
from trueno_cy._ops.matmul import api as products
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization

project = "trueno_cy"
release = tc.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.doctest", "numpydoc"]
html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = False
html_sidebars = {"**": []}
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
doctest_global_setup = "import numpy as np\nimport trueno_cy as tc"


def _within(module, leaving=()):
    names = operator.attrgetter(module)(tc).__all__
    return [f"{module}.{name}" for name in names if name not in leaving]


def _sections():
    for title, ops in SECTIONS.items():
        prefixes = {op.public_name: "integer." * (op.home == "integer") for op in ops}
        yield title, [prefix + name for name, prefix in prefixes.items() if name != "swiglu"]
    yield "Reductions", [*reductions.__all__, "linalg.norm"]
    yield "Softmax and normalisation", normalization.__all__
    yield (
        "Matrices",
        [*products.__all__, *_within("linalg", ["norm"]), *copying.__all__],
    )
    yield "Signals and distances", [*convolutions.__all__, *distances.__all__]
    yield "Fusion", ["fuse"]
    yield "Transformers", [*_within("nn"), *_within("quant", ["FORMATS"])]
    yield "GPU", [*_within("gpu", ["kernels"]), *_within("gpu.kernels")]
    yield "Profiling", ["profile", "trace", *_within("profiling", ["profile", "trace"])]
    yield "Backends and threads", [*tc.backends.__all__, "Vector"]
    yield "Errors", tc.errors.__all__


def _reference():
    for title, names in _sections():
        yield f"{title}\n{'-' * len(title)}\n"
        for name in names:
            value = operator.attrgetter(name)(tc)
            if not isinstance(value, type):
                yield f".. autofunction:: trueno_cy.{name}\n"
            elif issubclass(value, Exception):
                yield f".. autoclass:: trueno_cy.{name}\n   :show-inheritance:\n"
            else:
                yield f".. autoclass:: trueno_cy.{name}\n   :members:"
                yield "   :inherited-members: str, tuple, Enum, NDArrayOperatorsMixin\n"


_generated = Path(__file__).parents[1] / "build" / "reference.rst"
_generated.parent.mkdir(exist_ok=True)
_generated.write_text("\n".join(_reference()))
