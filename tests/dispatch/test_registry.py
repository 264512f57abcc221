"""Every public operation has a record, and what the record says is so."""

import importlib
import pkgutil
import subprocess
import sys

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from trueno_cy._dispatch import registry
from trueno_cy._dispatch.dispatcher import Operation
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._dispatch.operation import operation

MODULES = (tc, tc.linalg, tc.fft, tc.integer, tc.nn)
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}


def test_every_operation_is_found_under_its_public_names():
    operations = {name: x for name, x in PUBLIC.items() if isinstance(x, Operation)}
    assert len(operations) > 100
    assert {name: registry.named(name).function for name in operations} == operations
    assert all(PUBLIC[record.name] is record.function for record in registry.records())


def test_the_drop_in_has_what_the_records_stand_in_for():
    for record in registry.records():
        homes = (x for x in ("linalg", "fft") if record.name in getattr(tc, x).__all__)
        module = next((getattr(drop_in, home) for home in homes), drop_in)
        for name, theirs in registry.numpy_funcs(record).items():
            assert registry.find(theirs) is record
            assert getattr(module, name)._ours is record.function


def test_every_dask_route_exists():
    pytest.importorskip("dask.array")
    for route in {record.dask for record in registry.records()} - {None}:
        assert callable(pkgutil.resolve_name(f"trueno_cy._interop.dask.{route.replace('.', ':')}"))


def test_a_new_operation_promises_nothing_and_leaves_dask_arrays_to_dask(monkeypatch):
    da = pytest.importorskip("dask.array")
    monkeypatch.setattr(registry, "_by_name", {})
    monkeypatch.setattr(registry, "_by_numpy_func", {})

    @operation(np.flip)
    def flip(m):
        return numeric_array("flip", "m", m)[::-1]

    record = registry.find(np.flip)
    assert (record.function, record.gpu, record.dask, record.fuses) == (flip, None, None, None)
    lazy = flip(da.arange(5, chunks=2))
    assert isinstance(lazy, da.Array)
    assert lazy.compute().tolist() == [4, 3, 2, 1, 0]


def test_a_late_module_is_listed_with_all_its_names():
    for home in set(registry.homes.values()):
        public = vars(importlib.import_module(home)).items()
        made_there = {name for name, x in public if isinstance(x, Operation) and name[0] != "_"}
        listed = {name for name in registry.homes if registry.homes[name] == home}
        assert (
            listed <= made_there <= {*listed, *(x for x in tc.__all__ if x not in registry.homes)}
        )


def test_a_family_is_imported_only_when_it_is_needed():
    program = """if True:
        import sys, numpy as np, trueno_cy as tc
        from trueno_cy._compiler.bytecode import compile_with_sites
        def loaded(): return [f"trueno_cy._ops.{x}" in sys.modules for x in ("order", "einsum")]
        a = np.arange(99.0)
        exec(compile_with_sites("import numpy as np; b = np.linspace(0, 1, 99) * a", "<s>"))
        print(loaded())
        exec(compile_with_sites("b = (a * a).argsort()", "<s>"))
        print(loaded(), tc.cross.__module__, loaded())
    """
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert printed.stdout == "[False, False]\n[True, False] trueno_cy [True, True]\n", (
        printed.stderr
    )
