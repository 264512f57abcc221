"""Each public module here defines one `GROUP`, and is found without being listed anywhere."""

import importlib
import pkgutil

from benchmarks.cases import Group


def load_groups() -> dict[str, Group]:
    names = (module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_")
    groups = (importlib.import_module(f"{__name__}.{name}").GROUP for name in names)
    return {group.name: group for group in groups}
