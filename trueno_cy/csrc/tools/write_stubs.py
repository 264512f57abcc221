"""Write the type stubs of the modules whose functions come from the operation table."""

import runpy
from pathlib import Path

FAMILY = Path(__file__).resolve().parents[2] / "_ops" / "elementwise"
_PROTOCOLS = {1: "Unary", 2: "Binary", 3: "Ternary"}


def stub(home: str) -> str:
    rows = [
        op for op in runpy.run_path(str(FAMILY / "table.py"))["OPS"].values() if op.home == home
    ]
    kinds = {name: _PROTOCOLS[op.arity] for op in rows for name in (op.name, *op.aliases)}
    lines = [
        "# Written from the operation table by `make stubs`.",
        f"from trueno_cy._ops.protocols import {', '.join(sorted(set(kinds.values())))}",
        "",
        "__all__ = [  # noqa: RUF022",
        *(f'    "{name}",' for name in kinds),
        "]",
        "",
        *(f"{name}: {kind}" for name, kind in kinds.items()),
    ]
    return "\n".join(lines) + "\n"


STUBS = {FAMILY / "api.pyi": "tc", FAMILY / "integer.pyi": "integer"}

if __name__ == "__main__":
    for path, home in STUBS.items():
        path.write_text(stub(home))
