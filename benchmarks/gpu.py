"""Benchmark trueno_cy against CuPy and PyTorch on a GPU, timed with CUDA events.

All three use one context and its default stream, so they share the operands and the clock. With
neither peer installed, we are judged against the driver's plain copy of as many bytes. The
exit status is 1 if one of our results differs from the CPU's. A missed goal is only printed.
"""

import argparse
import importlib
import math
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from statistics import geometric_mean
from typing import Any

import numpy as np

import trueno_cy as tc
from benchmarks import report
from benchmarks.cases import LIMIT, OURS, Case, M, Operand
from benchmarks.results import BenchmarkResult, CaseResult, GroupResult
from trueno_cy._cuda.driver import device

SIZES = (
    10_000,
    1_000_000,
    256 * M,
)  # the first two show the cost of a call, and the last bandwidth
CALLS, MOST_CALLS = 10, 200  # queued back to back, so that one launch's latency does not count
COPY_GOAL = 0.85
PEERS = {
    "cupy": {"cp": "cupy", "special": "cupyx.scipy.special"},
    "torch": {"torch": "torch", "F": "torch.nn.functional"},
}


def _spelled(ours: str, cupy: str, torch: str) -> dict[str, Any]:
    return {OURS: ours, "cupy": cupy, "torch": torch}


def _elementwise(x: Operand) -> Iterator[Case]:
    pair, row = {"x": x, "y": x}, {"x": x, "y": Operand(np.atleast_1d(x.shape)[-1], x.dtype)}
    yield Case("add", pair, _spelled("x + y", "x + y", "x + y"))
    yield Case("add a row", row, _spelled("x + y", "x + y", "x + y"))
    yield Case("relu", {"x": x}, _spelled("tc.relu(x)", "cp.maximum(x, 0)", "x.relu()"))
    yield Case("gelu", {"x": x}, _spelled("tc.gelu(x)", "x * special.ndtr(x)", "F.gelu(x)"))
    for name in ("exp", "tanh"):
        yield Case(name, {"x": x}, _spelled(f"tc.{name}(x)", f"cp.{name}(x)", f"x.{name}()"))


def _along_axes(x: Operand, width: int) -> Iterator[Case]:
    one, weighted = {"x": x}, {"x": x, "w": Operand(width, x.dtype)}
    for axis in (None, 0, 1):
        for name in ("sum", "std", "argmax"):
            torch = f"x.{name}({axis}{', correction=0' * (name == 'std')})"
            spellings = _spelled(f"tc.{name}(x, {axis})", f"x.{name}({axis})", torch)
            yield Case(f"{name} of rows of {width}, axis {axis}", one, spellings)
    softmax = _spelled("tc.softmax(x)", "special.softmax(x, -1)", "x.softmax(-1)")
    yield Case(f"softmax of rows of {width}", one, softmax)
    norm = _spelled("tc.linalg.norm(x, axis=1)", "cp.linalg.norm(x, axis=1)", "x.norm(dim=1)")
    yield Case(f"norm of rows of {width}", one, norm)
    for name, centred in (("rms_norm", "x"), ("layer_norm", "(x - x.mean(1, keepdims=True))")):
        cupy = f"(c := {centred}) / cp.sqrt((c * c).mean(1, keepdims=True) + 1e-5) * w"
        torch = f"F.{name}(x, ({width},), w, eps=1e-5)"
        yield Case(
            f"{name} of rows of {width}", weighted, _spelled(f"tc.nn.{name}(x, w)", cupy, torch)
        )


def _rope(elements: int) -> Case:
    """The peers have no kernel for it, so they get a table of such complex factors for free."""
    rows = elements // (32 * 128)
    positions = Operand(rows, "uint32", 0, 2**20)

    def factors(steps: Any) -> Any:
        return (
            np.exp(1j * steps[:, None, None] * 1e4 ** (np.arange(64) / -64)).astype("F").view("f")
        )

    operands = {
        "x": Operand((rows, 32, 128), "float32"),
        "p": positions,
        "f": Operand(rows, "float64", 0, 2**20, factors),
    }
    torch = "x.view(torch.complex64) * f.view(torch.complex64)"
    return Case("rope", operands, _spelled("tc.nn.rope(x, p)", "x.view('F') * f.view('F')", torch))


def cases(elements: int) -> Iterator[tuple[Case, bool]]:
    """Yield each case, and whether it should run at the speed of a copy."""
    widths = (250, 2500) if elements % 2500 == 0 else (256, 4096)
    for case in _elementwise(Operand((elements // widths[1], widths[1]), "float32")):
        yield case, True
    for width in widths:
        for case in _along_axes(Operand((elements // width, width), "float32"), width):
            yield case, False
    yield _rope(elements), False
    square = Operand((math.isqrt(elements // 16),) * 2, "float32")
    yield (
        Case("matmul", {"x": square, "y": square}, _spelled("tc.matmul(x, y)", "x @ y", "x @ y")),
        False,
    )


def _seconds(call: Callable[[], Any], calls: int) -> float:
    with device() as driver:
        call()  # compiles, and fills the pool
        start, end = driver.Event(), driver.Event()
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        seconds: float = end.time_since(start) / 1000 / calls
        del start, end  # while the context is current
    return seconds


def _load_peers() -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """Return the modules of each peer that can run, and why the others cannot."""
    found, missing = {}, {}
    for peer, imports in PEERS.items():
        try:
            found[peer] = {alias: importlib.import_module(name) for alias, name in imports.items()}
        except ImportError as error:
            missing[peer] = str(error)
    if "torch" in found:
        torch = found["torch"]["torch"]
        torch.backends.cuda.matmul.allow_tf32 = False
        if not torch.cuda.is_available():
            missing["torch"] = "this build cannot use the GPU"
            del found["torch"]
    return found, missing


def _shared(modules: dict[str, Any], x: Any) -> Any:
    """Return an operand as the array of the library that has these modules. Integers are ours."""
    if "tc" in modules or x.dtype.kind != "f":
        return x
    return (
        modules["cp"].asarray(x)
        if "cp" in modules
        else modules["torch"].as_tensor(x, device="cuda")
    )


def _calls(
    case: Case, on_device: dict[str, Any], peers: dict[str, dict[str, Any]]
) -> dict[str, Callable[[], Any]]:
    calls: dict[str, Callable[[], Any]] = {}
    for name, modules in {OURS: {"tc": tc}, **peers}.items():
        namespace = modules | {key: _shared(modules, x) for key, x in on_device.items()}
        (spelling,) = case.spellings_of(name)
        calls[name] = partial(eval, compile(spelling, name, "eval"), namespace)
    return calls


def _copy_of(nbytes: int) -> Callable[[], None]:
    """Return the driver's own copy, which reads and writes this much in all."""
    both = tc.gpu.zeros((2, nbytes // 2), np.uint8)
    driver, pointers = device().driver, [int(half._view.pointer) for half in both]
    return lambda: driver.memcpy_dtod(*pointers, both.shape[1])


@lru_cache(maxsize=3)
def _on_both_sides(operand: Operand, seed: int) -> tuple[Any, Any]:
    """A gigabyte takes seconds to draw, and neighbouring cases share theirs."""
    host = operand.build(seed)
    return host, tc.gpu.asarray(host)


def run_case(
    case: Case, streams: bool, peers: dict[str, dict[str, Any]], rounds: int, calls: int = 1
) -> CaseResult:
    host, on_device = {}, {}
    for seed, (key, operand) in enumerate(case.operands.items()):
        host[key], on_device[key] = _on_both_sides(operand, seed)
    timed = _calls(case, on_device, peers)
    result = CaseResult(case.name, COPY_GOAL if streams else None)
    result.spellings = {name: case.spellings_of(name)[0] for name in timed} | {LIMIT: "copy"}

    got = timed[OURS]().get()
    if not np.array_equal(got, eval(result.spellings[OURS], {"tc": tc, **host})):
        result.problem = "the result is not the CPU's"
    if case.name != "matmul" or not peers:
        timed[LIMIT] = _copy_of(got.nbytes + sum(x.nbytes for x in host.values()))
    for _ in range(rounds):
        for name, call in timed.items():
            result.rounds.setdefault(name, []).append(_seconds(call, calls))
    return result


def run_size(
    elements: int, peers: dict[str, dict[str, Any]], only: str, rounds: int
) -> GroupResult:
    is_partial = bool(only) or len(peers) < len(PEERS)
    group = GroupResult(f"gpu, {elements:,} elements", goal=1.0, floor=0.7, partial=is_partial)
    report.print_heading(group)
    calls = max(CALLS, min(MOST_CALLS, SIZES[-1] // elements))
    for case, streams in cases(elements):
        if only in case.name:
            group.cases.append(
                run_case(case, streams and elements >= SIZES[-1], peers, rounds, calls)
            )
            report.print_case(group.cases[-1], group.floor)
    report.print_summary(group, against_numpy=False)
    if not peers and (shares := group.ratios(LIMIT)):
        worst, name = min((share, name) for name, share in shares.items())
        mean = geometric_mean(shares.values())
        print(
            f"{group.name}: against a device copy,",
            f"geometric mean {mean:.0%}, worst {worst:.0%} on {name}",
        )
    return group


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "--elements", type=int, nargs="+", default=SIZES, help="default: %(default)s"
    )
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="of the cases' names")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    if min(options.elements) < 4096 or options.rounds < 1:
        parser.error("--elements must be at least 4096, and --rounds at least 1")
    try:
        machine = {"GPU": device().name}
    except tc.BackendUnavailableError as error:
        parser.exit(1, f"{error}\n")

    peers, missing = _load_peers()
    versions = {name: {name: sys.modules[name].__version__} for name in (OURS, *peers)}
    outcome = BenchmarkResult(machine, {}, False, versions, missing)
    report.print_setting(outcome)
    outcome.groups = [run_size(n, peers, options.only, options.rounds) for n in options.elements]
    print(f"saved {outcome.save()}")
    return int(any(case.problem for group in outcome.groups for case in group.cases))


if __name__ == "__main__":
    sys.exit(main())
