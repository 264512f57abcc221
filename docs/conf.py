"""Sphinx settings. The API reference is written from the package on every build."""

from pathlib import Path

import trueno_cy as tc
from trueno_cy._ops import SECTIONS

project = "trueno_cy"
release = tc.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.doctest", "numpydoc"]
html_theme = "pydata_sphinx_theme"
html_show_copyright = False
html_sidebars = {"**": []}
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
doctest_global_setup = "import numpy as np\nimport trueno_cy as tc"


def _sections():
    for title, ops in SECTIONS.items():
        prefixes = {op.public_name: "integer." * (op.home == "integer") for op in ops}
        yield title, [prefix + name for name, prefix in prefixes.items()]
    yield "Reductions", [*tc.reductions.__all__, *(f"linalg.{n}" for n in tc.linalg.__all__)]
    yield "Softmax and normalisation", tc.normalization.__all__
    yield "Backends and threads", tc.backends.__all__
    yield "Errors", tc.errors.__all__


def _reference():
    for title, names in _sections():
        yield f"{title}\n{'-' * len(title)}\n"
        for name in names:
            is_class = isinstance(getattr(tc, name, None), type)
            yield f".. auto{'class' if is_class else 'function'}:: trueno_cy.{name}"
            yield "   :show-inheritance:\n" if is_class else ""


_generated = Path(__file__).parents[1] / "build" / "reference.rst"
_generated.parent.mkdir(exist_ok=True)
_generated.write_text("\n".join(_reference()))
