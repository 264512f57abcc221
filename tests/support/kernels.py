"""The C kernels as object files, for tests that link them anew."""

import runpy
import sys

from tests.support.programs import ROOT

BUILD = runpy.run_path(str(ROOT / "trueno_cy/csrc/tools/kernel_build.py"))


def build_folder():
    """Return where `make build` left its object files."""
    (folder,) = ROOT.glob(f"build/temp.*{sys.implementation.cache_tag}")
    return folder


def shipped_objects(machine):
    """Return the very objects that are in the package."""
    units = BUILD["units"](BUILD["targets_of"](machine))
    return [build_folder() / "kernels" / f"{unit.name}.o" for unit in units]
