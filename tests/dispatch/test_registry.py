"""Every public operation has a record, and what the record says is so."""

import pkgutil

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
