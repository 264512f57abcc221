"""The command ``run``."""

import argparse
import contextlib
import sys
from importlib import import_module

from trueno_cy._cli import script
from trueno_cy._compiler import accelerating
from trueno_cy._compiler.importer import compile_script


def run(options: argparse.Namespace) -> int:
    program = script.Program(options.script, options.is_module, options.arguments)
    script.set_path(program)
    for name in options.include:
        accelerating.check_package(name, "--include")
    accelerating.start(options.include, own_code=True)
    checked = None
    try:
        with contextlib.ExitStack() as stack:
            if options.report:
                stack.enter_context(import_module("trueno_cy._compiler.report").reporting())
            if options.check:
                checked = stack.enter_context(import_module("trueno_cy._compiler.check").checking())
            ending = script.run(program, compile_script)
    except script.NotFoundError as error:
        print(f"{sys.executable}: {error.as_python_says}", file=sys.stderr)
        return error.status
    return script.exit_status(ending) or int(checked is not None and bool(checked.found))
