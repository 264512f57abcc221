"""Prints what can be known of the GPU's speed without one: host time, launches, and occupancy.

    python -m tests.gpu.run --idle -m tests.gpu.figures [calls | kernels]

The driver is the emulated one, as an H100 that runs nothing. No figure here is a GPU's time.
"""

import re
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import trueno_cy as tc
from tests.gpu.counting import driver_calls
from tests.gpu.emulator.toolkit import toolkit_root
from tests.support.programs import attempt
from trueno_cy._cuda import compiler, launch

CALLS = """x + y; x * 0.3; np.add(x, y); tc.sum(x); tc.matmul(m, m); tc.softmax(m); x[1:] = y[1:];
    formula(x, y); stencil(x, y); tc.gelu(h); x + h; h + h; tc.sum(rows[:, 1:], 1);
    tc.sum(rows[::2, ::2], 0); tc.sum(long); rows.T.copy()"""
KERNELS = """tc.sum(rows, 1); tc.std(rows, 1); tc.argmax(rows, 1); tc.softmax(rows[:, :256].copy());
    tc.softmax(rows); tc.sum(rows, 0); tc.nn.layer_norm(rows); tc.exp(rows)"""


@tc.fuse
def formula(x, y):
    return np.exp(x) * y + 1


@tc.fuse
def stencil(u, v):
    u[1:-1] += 0.1 * (v[2:] - v[:-2])


def operands():
    shapes = {"x": 16, "y": 16, "m": (4, 4), "rows": (2048, 4096), "long": 1 << 22}
    arrays = {name: tc.gpu.asarray(np.ones(shape, "f4")) for name, shape in shapes.items()}
    return globals() | arrays | {"h": arrays["x"].astype("f2"), "host": np.ones(16, "f4")}


def microseconds(timer):
    number = max(5, int(0.001 / timer.timeit(1)))
    return min(timer.repeat(150, number)) / number * 1e6


def print_calls(names):
    unit = microseconds(timeit.Timer("np.add(host, host)", globals=names))
    print(f"np.add of 16 elements takes {unit:.2f} us\n{'call':28}host us  np.adds  launches")
    for text in map(str.strip, CALLS.split(";")):
        timer = timeit.Timer(text, globals=names)
        try:
            timer.timeit(2)
        except tc.DeviceArgumentError:
            print(f"{text:28}no kernel")
            continue
        launches, time = driver_calls(lambda: timer.timeit(1))[0], microseconds(timer)  # noqa: B023
        print(f"{text:28}{time:7.2f}{time / unit:9.1f}{launches:10}")


def resources(kernel):
    """Return the registers of a thread and the shared bytes of a block on sm_90."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(compiler.ptx_of(kernel.source, "sm_90"))
        command = toolkit_root() / "bin" / "ptxas", "-arch=sm_90", "-v", "-e", kernel.name, "k.ptx"
        report = attempt(*command, cwd=folder).stderr
    shared = re.search(r"(\d+) bytes smem", report)
    return int(re.search(r"Used (\d+) registers", report)[1]), int(shared[1]) if shared else 0


def occupancy(threads, registers, shared):
    """An H100's multiprocessor has 64 warps, 32 blocks, 4 x 16,384 registers and 228 KB."""
    warps, warp_registers = -(-threads // 32), -(-registers // 8) * 256
    blocks = min(
        32, 64 // warps, 16384 // warp_registers * 4 // warps, 228 * 1024 // (shared + 1024)
    )
    return blocks * warps / 64


def print_kernels(names):
    launched, original = [], launch.Kernel.launch

    def note(kernel, blocks, threads, *values, **keywords):
        launched.append((kernel, threads))
        original(kernel, blocks, threads, *values, **keywords)

    launch.Kernel.launch = note
    print(f"{'call':36}{'kernel':26}threads  registers  shared  occupancy")
    for text in map(str.strip, KERNELS.split(";")):
        launched.clear()
        eval(text, names)
        kernel, threads = next(x for x in launched if not x[0].name.startswith("copy"))
        registers, shared = resources(kernel)
        share = occupancy(threads, registers, shared)
        print(f"{text:36}{kernel.name:26}{threads:7}{registers:11}{shared:8}{share:11.0%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["kernels", "calls"]:
        {"calls": print_calls, "kernels": print_kernels}[part](operands())
