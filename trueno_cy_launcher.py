"""The ``trueno`` command.

It stands outside the package, whose import would load NumPy before the program has set it up.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def main() -> int:
    spec: Any = find_spec("trueno_cy")
    sys.modules.setdefault("trueno_cy", module_from_spec(spec))
    commands = import_module("trueno_cy.__main__")
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd()  # as after `python -m`
    status: int = commands.main(name="trueno")
    return status
