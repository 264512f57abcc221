"""Sphinx settings. The API pages and the table of support are written anew by every build."""

import sys
from pathlib import Path

import trueno_cy as tc

sys.path.insert(0, str(Path(__file__).parent))
import generate

generate.write_pages(Path(__file__).parent / "reference" / "generated")

project = "trueno_cy"
release = tc.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.doctest", "numpydoc"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
smartquotes_action = "qe"  # no dashes, which would spoil options such as --report
doctest_global_setup = "import numpy as np\nimport trueno_cy as tc"

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = False
html_show_sourcelink = False
html_sidebars = {"index": []}
html_static_path = ["_static"]
html_css_files = ["manual.css"]
