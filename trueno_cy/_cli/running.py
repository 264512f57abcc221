"""The command ``run``."""

import argparse
import contextlib
import sys
from importlib import import_module
from typing import Any

from trueno_cy._cli import script
from trueno_cy._cli.watching import from_first_import
from trueno_cy._compiler import accelerating
from trueno_cy._compiler.importer import compile_script


def _checking() -> Any:
    return import_module("trueno_cy._compiler.check").checking(sys.__stderr__)


def run(options: argparse.Namespace) -> int:
    program = script.Program(options.script, options.is_module, options.arguments)
    script.set_path(program)
    for name in options.include:
        accelerating.check_package(name, "--include")
    accelerating.start(options.include, own_code=True)
    checks: list[Any] = []
    try:
        with contextlib.ExitStack() as stack:
            if options.report:
                stack.enter_context(import_module("trueno_cy._compiler.report").reporting())
            if options.check:
                checks = stack.enter_context(from_first_import(_checking))
            ending = script.run(program, compile_script)
    except script.NotFoundError as error:
        print(error.as_python_says, file=sys.stderr)
        return error.status
    return script.exit_status(ending) or int(any(check.found for check in checks))
