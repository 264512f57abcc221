"""The script that a new worker runs first. It loads the import hook, but not NumPy."""

import os
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any


def _start(*choices: Any) -> None:
    if "trueno_cy" not in sys.modules:
        path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
        spec: Any = spec_from_file_location("trueno_cy", path)
        sys.modules["trueno_cy"] = module_from_spec(spec)
    import_module("trueno_cy._compiler.accelerating").start_in_worker(*choices)
    import_module("trueno_cy._compiler.first_import").release_bare_package()


if __name__ == "__worker__":
    _start(*globals()["choices"])
