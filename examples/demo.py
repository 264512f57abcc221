"""Run airports.py, unedited, with ``python`` and with ``python -m trueno_cy run``."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PROGRAM = os.path.relpath(Path(__file__).with_name("airports.py"))
SAME_KM = 1e-6  # a millimetre


class Run(NamedTuple):
    seconds: float
    nearest: NDArray[Any]
    km: NDArray[Any]


def run(*options: str) -> Run:
    """Time a whole process, with its start and its imports."""
    print("$ python", *options, PROGRAM, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "results.npz")
        start = time.perf_counter()
        subprocess.run([sys.executable, *options, PROGRAM, path], check=True)
        seconds = time.perf_counter() - start
        print()
        with np.load(path) as results:
            return Run(seconds, results["nearest"], results["km"])


def compare(plain: Run, ours: Run) -> bool:
    """Print both times, and return whether the results agree."""
    # Where two neighbours are equally far, the last bit of rounding may pick either.
    same = np.count_nonzero(ours.nearest == plain.nearest)
    difference = float(np.abs(ours.km - plain.km).max())
    agree = difference <= SAME_KM
    print(f"python                   {plain.seconds:5.2f} s")
    speed = plain.seconds / ours.seconds
    print(f"python -m trueno_cy run  {ours.seconds:5.2f} s  ({speed:.1f} times the speed)")
    print(
        f"The results {'agree' if agree else 'DIFFER'}: the same neighbour for {same:,} of "
        f"{len(ours.km):,} airports, and distances within {difference * 1e6:.1e} mm."
    )
    return agree


if __name__ == "__main__":
    sys.exit(0 if compare(run(), run("-m", "trueno_cy", "run")) else 1)
