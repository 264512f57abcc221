"""Shear waves in a layered crust, on the CPU or on the GPU, with the same bits.

    python examples/seismic_wave.py [--gpu] [--points N] [--steps N]

`propagate` is plain NumPy code. Given device arrays, each statement that assigns to the grid
becomes one kernel, and the host queues them without ever waiting.
"""

import argparse
import hashlib
import time
from typing import Any

import numpy as np

import trueno_cy as tc

SPACING, TIME_STEP = 10.0, 1e-3  # metres and seconds


def crust(points: int) -> tuple[Any, Any, Any]:
    """Return a pulse in the middle of 40 layers, their density and their stiffness."""
    rng = np.random.default_rng(21)
    layer = np.sort(rng.integers(0, 40, points))
    speed, density = (rng.uniform(*limits, 40)[layer] for limits in ((2500, 4000), (2200, 3000)))
    return tc.exp(-(((np.arange(points) - points / 2) / 40) ** 2)), density, density * speed**2


def slope(field: Any) -> Any:
    """The derivative between the points of a grid, to fourth order."""
    return (9 / 8 * (field[2:-1] - field[1:-2]) - 1 / 24 * (field[3:] - field[:-3])) / SPACING


@tc.fuse
def propagate(pulse: Any, density: Any, stiffness: Any, steps: int) -> Any:
    """Return the velocity over time at a station 1.5 km from the pulse."""
    velocity, stress = pulse.copy(), np.zeros_like(pulse)
    seismogram, station = np.zeros_like(pulse, shape=steps), len(pulse) // 2 + 150
    for step in range(steps):
        seismogram[step] = velocity[station]
        stress[1:-2] += TIME_STEP * stiffness[1:-2] * slope(velocity)
        velocity[2:-1] += TIME_STEP * slope(stress) / density[2:-1]
    return seismogram


def main() -> None:
    parser = argparse.ArgumentParser(description="Shear waves in a layered crust.")
    parser.add_argument("--gpu", action="store_true", help="keep the arrays on the GPU")
    parser.add_argument("--points", type=int, default=20_000, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=900, help="default: %(default)s")
    options = parser.parse_args()
    if options.points < 400 or options.steps < 1:
        parser.error("--points must be at least 400, and --steps at least 1")
    try:
        arrays = [tc.gpu.asarray(x) if options.gpu else x for x in crust(options.points)]
    except tc.BackendUnavailableError as error:
        parser.exit(1, f"{error}\n")

    began = time.perf_counter()
    result = propagate(arrays[0], arrays[1], arrays[2], options.steps)
    seismogram = result.get() if options.gpu else result
    print(f"{options.steps} steps in {time.perf_counter() - began:.3f} s")
    print(f"the pulse peaks at the station after {seismogram.argmax() * TIME_STEP:.3f} s")
    print(f"SHA-256 of the seismogram: {hashlib.sha256(seismogram).hexdigest()[:16]}")


if __name__ == "__main__":
    main()
