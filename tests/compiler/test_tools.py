"""Python's tools work on accelerated code as on any other."""

import json

import pytest

from tests.compiler.launching import FUSED, RUN, WORK, Folder

MODEL = """\
import numpy as np

def helper(x):
    y = x * 2
    return y + 1

def step(a, flag=True):
    b = a * a + a
    c = helper(b) - a
    if flag:
        c[1:] += b[:-1] * 0.5
    else:
        c = -c
    for k in range(3):
        c = c * 0.5 + k
    unused = c * 3
    return np.sqrt(c * c + 1)[-1]

a = np.arange(50_000.0)
"""
# Fails unless `step` is accelerated under `run`, so that no comparison is of Python with itself.
PROOF = """\
import sys, model, trueno_cy
from model import a, np, step
def prove():
    with trueno_cy.profile() as profiler:
        step(a)
    assert ("fuse:" in profiler.summary()) == ("run" in sys.orig_argv)
"""


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.write("model.py", MODEL)
    folder.write("proof.py", PROOF)
    return folder


@pytest.fixture
def same(folder):
    """Run a script both ways, with `step` in scope, and return its output."""

    def run(script):
        folder.write("job.py", script)
        text = (folder.path / "job.py").read_text()
        folder.write("job.py", f"from proof import *\n{text}\nprove()")
        status, output, errors = folder.both_ways("job.py")
        assert status == 0, errors
        return output

    return run


def test_inspect(same):
    script = """
        import inspect
        print(inspect.getsource(step), inspect.signature(step), step.__code__.co_varnames)
        print(sorted(inspect.getclosurevars(step).globals), step.__doc__, model.__doc__)
    """
    assert "unused = c * 3" in same(script)


@pytest.mark.parametrize(
    "commands",
    [
        "s;" * 40 + "c",
        "n;n;p b[3];n;n;n;p c[3];r;c",
        "b model.py:16;b model.py:5;c;p y[2];up;p sorted(locals());c;n;p unused[1];c",
    ],
    ids=["step", "next", "breakpoints"],
)
def test_pdb(same, commands):
    script = f"""
        import io, pdb
        step(a)
        typed = io.StringIO({commands!r}.replace(";", "\\n") + "\\n")
        print(pdb.Pdb(stdin=typed, stdout=sys.stdout, readrc=False).runcall(step, a))
    """
    output = same(script)
    assert "-> unused = c * 3" in output or "np.float64(12.0)" in output
    assert "***" not in output


def test_cprofile(same):
    script = """
        import cProfile, pstats
        with cProfile.Profile() as profile:
            step(a), step(a)
        stats = pstats.Stats(profile).stats
        print(sorted((key[2], row[0]) for key, row in stats.items() if key[0] == model.__file__))
    """
    assert same(script) == "[('helper', 2), ('step', 2)]\n"


def test_coverage_finds_the_same_lines_and_branches(folder):
    pytest.importorskip("coverage")
    folder.write("job.py", "from proof import *\nstep(a)\nprint(len(step.__code__.co_consts))")
    outputs, files = set(), []
    for command in ("", RUN):
        outputs.add(folder.output(f"{command} -m coverage run --branch --include=model.py job.py"))
        files.append(json.loads(folder.output("-m coverage json -q -o -"))["files"]["model.py"])
    assert len(outputs) == 2  # the sites are constants
    assert files[0] == files[1]
    assert (files[1]["missing_lines"], files[1]["missing_branches"]) == ([13], [[10, 13]])


def test_pytest_still_explains_its_assertions(folder):
    folder.write("own.py", WORK)
    tests = f"""
        import own, watch
        def test_fused(): assert watch.passes(own.work) == {FUSED}
        def test_wrong(): assert own.work(2) == 7
    """
    folder.write("test_own.py", tests)
    status, output, _ = folder.python(f"{RUN} -m pytest -q", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert status == 1 and "assert 6 == 7" in output and "1 failed, 1 passed" in output


def test_pickle_marshal_and_copies_of_code(same):
    script = """
        import copy, marshal, pickle, types
        step(a)
        print(pickle.loads(pickle.dumps(step)) is copy.deepcopy(step) is step)
        for code in marshal.loads(marshal.dumps(step.__code__)), step.__code__.replace(co_name="f"):
            print(types.FunctionType(code, vars(model))(a, True), hash(code) == hash(code))
    """
    assert same(script).count("True") == 3


def test_cloudpickle_loads_where_we_are_absent(folder):
    pytest.importorskip("cloudpickle")
    script = f"""{WORK}import cloudpickle, pathlib, watch
print(watch.passes(work))
pathlib.Path("saved").write_bytes(cloudpickle.dumps(work))"""
    folder.write("job.py", script)
    assert folder.output(f"{RUN} job.py") == FUSED
    script = """
        import pathlib, pickle, sys, numpy
        sys.modules["trueno_cy"] = None
        print(pickle.loads(pathlib.Path("saved").read_bytes())(numpy.arange(3)))
    """
    folder.write("load.py", script)
    assert folder.output("load.py") == "[0 2 6]"


@pytest.mark.parametrize(("package", "jit"), [("numba", "njit"), ("jax", "jit")])
def test_other_compilers_before_and_after_a_call(folder, package, jit):
    pytest.importorskip(package)
    script = f"""{WORK}import numpy, watch, {package}
def looped(x):
    for k in range(2):
        x = x * 2 + k
    return x
for _ in range(2):
    for function in work, looped:
        print({package}.{jit}(function)(numpy.arange(3.0)).tolist())
    looped(numpy.ones(100_000))
    print(watch.passes(work))
"""
    folder.write("job.py", script)
    expected = ["[0.0, 2.0, 6.0]", "[1.0, 5.0, 9.0]", FUSED]
    assert folder.output(f"{RUN} job.py", JAX_PLATFORMS="cpu").splitlines() == expected * 2


def test_generators_coroutines_and_threads(same):
    script = """
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        def states(x):
            while True:
                y = x * 0.5 + 1
                x = (yield y[-1] + x[1]) * y + x

        async def task(x, k):
            y = x * k + 1
            z = y * await asyncio.sleep(0, k) + x
            return (z - y)[-1]

        async def tasks():
            return await asyncio.gather(*(task(a, k) for k in range(4)))

        one, other = states(a), states(a + 1)
        print(next(one), next(other), [(one.send(k), other.send(-k)) for k in range(3)])
        print(asyncio.run(tasks()))
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            print(list(pool.map(lambda k: step(a * k, k % 2), range(64))))
    """
    assert same(script).count("np.float64") == 6 + 4 + 64


def test_deep_recursion(same):
    script = """
        def down(x, depth):
            return x if depth == 0 else down(x + 1, depth - 1) * 1 + 1

        def forever(x):
            return forever(x + 1) * 2

        print(down(a[:4], 950)[0])
        try:
            forever(a[:4])
        except RecursionError:
            print("stopped")
        sys.setrecursionlimit(60_000)
        print(down(a[:4], 50_000)[0])
    """
    assert same(script) == "1900.0\nstopped\n100000.0\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = x + 1\n" * 3000, 3000),
        ("def f(x):\n" + "    x = abs(x) + 1\n" * 1000 + "    return x\nx = f(x)", 1000),
        ("x = x" + " + 1" * 300, 300),
        ("x = x" + " + 1" * 2500, 2500),
        ("x = " + "(1 + " * 150 + "x" + ")" * 150, 150),
        ("".join(" " * i + "if a[1] + 1:\n" for i in range(95)) + " " * 95 + "x = x + 1", 1),
        ("if a[0]: pass\n" + "elif a[0] * 2: x = x * 2\n" * 500 + "else: x = x + 1", 1),
    ],
    ids=["statements", "calls", "sum", "long sum", "brackets", "blocks", "elif"],
)
def test_long_and_deeply_nested_source(same, source, expected):
    assert same(f"x = a[:100]\n{source}\nprint(x[0])") == f"{expected}.0\n"
