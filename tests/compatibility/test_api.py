"""Every documented name of the first release is still there, and takes the calls that it took."""

import json
import operator
from pathlib import Path

import pytest

import trueno_cy as tc
from tests.compatibility import api

RELEASED = json.loads((Path(__file__).with_name("samples") / "api.json").read_text())


def breaks(old, new):
    """Return the parameters by which a call could now fail, or mean something else."""
    # No call can name *arguments or **keywords.
    old, new = ([[p[1], p[1]] if p[1][:3] == "var" else p for p in each] for each in (old, new))
    now = {name: (place, kind, default) for place, (name, kind, *default) in enumerate(new)}
    found = []
    for place, (name, kind, *default) in enumerate(old):
        new_place, new_kind, new_default = now.pop(name, (None, None, None))
        widened = new_kind == "positional_or_keyword" and not kind.startswith("var")
        moved = kind.startswith("positional") and new_place != place
        if (new_kind != kind and not widened) or moved or (default and default != new_default):
            found.append(name)
    return found + [n for n, (_, kind, default) in now.items() if not default and kind[:3] != "var"]


@pytest.mark.parametrize(
    ("function", "broken"),
    [
        (lambda a, b=1, *, c=2: 0, []),
        (lambda a=0, b=1, c=2, *, d=3, **more: 0, []),
        (lambda a, b=2, *, c=2: 0, ["b"]),
        (lambda a, *, b=1, c=2: 0, ["b"]),
        (lambda a, c=2, b=1: 0, ["b"]),
        (lambda a, /, b=1, *, c=2: 0, ["a"]),
        (lambda a, b=1, *, d: 0, ["c", "d"]),
    ],
)
def test_a_break_is_told_from_an_addition(function, broken):
    assert breaks(api.parameters(lambda a, b=1, *, c=2: 0), api.parameters(function)) == broken


def test_every_name_is_still_documented():
    assert sorted(RELEASED.keys() - dict(api.documented()).keys()) == []


def test_every_signature_base_class_and_value_still_holds():
    changed = {}
    for name, old in RELEASED.items():
        new = api.describe(operator.attrgetter(name)(tc))
        if old.get("parameters") is not None:
            changed[name] = breaks(old["parameters"], new["parameters"])
        elif "bases" in old:
            changed[name] = set(old["bases"]) - set(new["bases"])
        elif "value" in old:
            changed[name] = new != old
    assert {name: change for name, change in changed.items() if change} == {}
