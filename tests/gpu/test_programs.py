"""Whole programs on device arrays: NumPy's bits, few launches, and no waiting."""

import inspect
import random
import runpy
import sys

import numpy as np
import pytest

import trueno_cy as tc
from benchmarks.programs import turing_patterns
from tests.gpu.counting import driver_calls
from tests.support.bits import assert_same_bits
from tests.support.programs import ROOT
from trueno_cy._compiler.bytecode import compile_with_sites
from trueno_cy._cuda import launch
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")


def jacobi(u, v, steps):
    for step in range(steps):
        v[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        v[0], v[1:, 0] = 0.01 * step, u[1:, 1]
        u, v = v, u


def leapfrog(u, v, steps):
    for _ in range(steps):
        flux = np.diff(u, axis=1)
        v[:, 1:] += 0.1 * flux
        v[:, 1:] *= 0.99
        u[:, :-1] += 0.1 * (v[:, 1:] - v[:, :-1]) - 0.01 * flux


def in_place(u, v, steps):
    for _ in range(steps):
        inner = u[1:-1]
        u[1:-1] = inner + 0.1 * (u[2:] + u[:-2] - 2 * inner) + v[1:-1]


def periodic(u, v, steps):
    for _ in range(steps):
        v += 0.01 * (np.roll(u, 1, axis=0) - np.roll(u, (2, -3), (0, 1)) + np.roll(u[0], 5))
        u, v = v, u


def accelerated(function, way):
    if way == "fuse":
        return tc.fuse(function)
    names = {"np": np}
    exec(compile_with_sites(inspect.getsource(function), "script.py"), names)
    return names[function.__name__]


def grids(shape=(9, 14)):
    return list(np.random.default_rng(0).random((2, *shape), np.float32))


def assert_as_numpy(program, plain, *further, arrays=None):
    arrays = arrays or grids()
    on_device = list(map(asarray, arrays))
    program(*on_device, *further), plain(*arrays, *further)
    for got, expected in zip(on_device, arrays, strict=True):
        assert_same_bits(got.get(), expected)
    return on_device


# A second launch is where a thread would need what its neighbour has written, or is to write.
@pytest.mark.parametrize(
    ("function", "launches"), [(jacobi, 1), (periodic, 1), (leapfrog, 2), (in_place, 2)]
)
@pytest.mark.parametrize("way", ["fuse", "run"])
def test_a_time_loop(function, launches, way, monkeypatch):
    program = accelerated(function, way)
    for steps in (5, 200):  # the machine runs the short loop, and Python the long one
        on_device = assert_as_numpy(program, function, steps)
    monkeypatch.delattr(launch.Kernel, "launch")  # every step has its plan by now
    for steps in (5, 200):
        assert driver_calls(lambda: program(*on_device, steps)) == (launches * steps, 0)  # noqa: B023


def test_a_script_whose_variables_all_live_on():
    text = """
for _ in range(150):
    before = u * 2
    alias = before
    u[1:] += v[:-1]
    after = u + before
    total = np.abs(after) + 1
"""
    names = dict(zip("uv", grids(), strict=True), np=np)
    ours = names | {name: asarray(names[name]) for name in "uv"}
    exec(text, names), exec(compile_with_sites(text, "script.py"), ours)
    for name in ("u", "before", "after", "total"):
        assert_same_bits(ours[name].get(), names[name])
    assert ours["alias"] is ours["before"]


VIEWS = ["[1:]", "[:-1]", "[::-1][1:]", "[:-1, ::-1]"]


def random_program(seed):
    rng = random.Random(seed)
    lines, temporaries = ["def program(u, v):"], []

    def operand():
        return rng.choice(temporaries + [name + view for name in "uv" for view in VIEWS])

    for i in range(7):
        value = f"{operand()} {rng.choice('+-')} {rng.choice([operand(), '0.5', 'u[2]'])}"
        kind = rng.choice(["name", "name", "=", "+=", "edge"])
        if kind == "name":
            lines.append(f"t{i} = {value}")
            temporaries.append(f"t{i}")
        elif kind == "edge":
            lines.append(f"{rng.choice('uv')}{rng.choice(['[0]', '[:, -1]', '[2, 3]'])} = {i}")
        else:
            lines.append(f"{operand()} {kind} {value}")
    return "\n    ".join([*lines, f"u[1:] += {' + '.join(['0', *temporaries[::2]])}"])


@pytest.mark.parametrize("seed", range(6))
def test_reads_and_writes_keep_their_order(seed):
    plain, ours = {}, {}
    exec(random_program(seed), plain)
    exec(compile_with_sites(random_program(seed), "script.py"), ours)
    for _ in range(2):  # and again from the plan
        assert_as_numpy(ours["program"], plain["program"])


def test_arguments_that_overlap_in_a_later_call():
    def shift(u, v):
        u[1:] = v[:-1] + 1

    fused = tc.fuse(shift)
    assert_as_numpy(fused, shift)
    assert_as_numpy(lambda u, v: fused(u, u), lambda u, v: shift(u, u))


def test_writes_are_made_once_and_before_an_error():
    def noisy(x):
        print(end="")
        return x

    def program(u, v):
        u += 1
        v[0] = noisy(u[0] * 2)
        u[1:] += 1
        v[:, 1:] = u

    def failing(function):
        def run(u, v):
            with pytest.raises(ValueError, match="shape"):
                function(u, v)

        return run

    assert_as_numpy(failing(tc.fuse(program)), failing(program))


def test_a_number_that_does_not_fit_in_a_later_call():
    @tc.fuse
    def fill(u, number):
        u[1:] = number

    counts = tc.gpu.zeros(3, np.int32)
    fill(counts, 5)
    with pytest.raises(OverflowError):
        fill(counts, 2**40)
    assert counts.get().tolist() == [0, 5, 5]


def test_a_benchmark_program_as_it_stands():
    arrays = [x[70:90, 70:95].copy() for x in turing_patterns.make()]
    results = tc.fuse(turing_patterns.run)(*map(asarray, arrays))
    for got, expected in zip(results, turing_patterns.run(*arrays), strict=True):
        assert_same_bits(got.get(), expected)


def test_the_example_has_the_same_bits_on_either_side(monkeypatch, capsys):
    printed = []
    for side in ([], ["--gpu"]):
        monkeypatch.setattr(sys, "argv", ["example", "--points=600", "--steps=500", *side])
        runpy.run_path(str(ROOT / "examples" / "seismic_wave.py"), run_name="__main__")
        printed.append(capsys.readouterr().out.splitlines()[1:])
    assert printed[0] == printed[1] and "after 0.4" in printed[0][0]
