"""Statistics of a file that is larger than the memory of the two Dask workers that read it.

The file holds made-up pressures in pascals, from 16 sensors, as float32. Their mean is 10,000 times
their spread, which is hard on a float32 variance. The results are checked against sums that are
kept in float64 while the file is written.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import trueno_cy as tc

SENSORS = 16
ROW_BYTES = 4 * SENSORS
CHUNK_ROWS = 2**17  # 8 MiB
USUAL, SPREAD = 101_325, 10  # pascals
WORKERS = 2
MIB = 2**20


class Statistics(NamedTuple):
    mean: Any
    std: Any
    peak_row: Any
    unusual: Any  # how many readings are over 30 Pa from the usual pressure


def write(path: Path, chunks: int) -> Statistics:
    """Write the file a chunk at a time, and return its statistics by NumPy in float64."""
    random = np.random.default_rng(0)
    total, squares, peak, peak_row, unusual = np.zeros((5, SENSORS))
    with path.open("wb") as file:
        for chunk in range(chunks):
            readings = USUAL + SPREAD * random.standard_normal((CHUNK_ROWS, SENSORS), np.float32)
            file.write(readings.data)
            offsets = readings.astype(np.float64) - USUAL
            total += offsets.sum(0)
            squares += np.einsum("ij,ij->j", offsets, offsets)
            unusual += (np.abs(offsets) > 3 * SPREAD).sum(0)
            highest = offsets.max(0)
            peak_row = np.where(highest > peak, chunk * CHUNK_ROWS + offsets.argmax(0), peak_row)
            peak = np.maximum(peak, highest)
    offset = total / (chunks * CHUNK_ROWS)
    std = np.sqrt(squares / (chunks * CHUNK_ROWS) - offset**2)
    return Statistics(USUAL + offset, std, peak_row, unusual)


def read(path: Path, block_id: tuple[int, int]) -> NDArray[np.float32]:
    """Map one chunk. Its pages leave the worker's memory when its tasks are done."""
    start = block_id[0] * CHUNK_ROWS * ROW_BYTES
    return np.memmap(path, np.float32, "r", start, (CHUNK_ROWS, SENSORS))


def count_unusual(pressure: Any) -> Any:
    return (np.abs(pressure - USUAL) > 3 * SPREAD).sum(0)


def statistics(path: Path, chunks: int) -> Statistics:
    """Return Dask arrays: nothing is read yet."""
    shape = (CHUNK_ROWS,) * chunks, (SENSORS,)
    x = da.map_blocks(read, path, chunks=shape, meta=np.empty((0, 0), np.float32))
    return Statistics(tc.mean(x, 0), tc.std(x, 0), tc.argmax(x, 0), tc.fuse(count_unusual)(x))


def peak_memory() -> int:
    """Return the most memory that this process has had, in bytes."""
    if sys.platform == "win32":
        import psutil  # which Dask's workers need too

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def main(file_mib: int = 1024, worker_mib: int = 384) -> int:
    chunks = max(file_mib * MIB // (CHUNK_ROWS * ROW_BYTES), 1)
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=worker_mib * MIB,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pressures.f32"
        expected = write(path, chunks)
        print(f"The file has {path.stat().st_size // MIB} MiB, {chunks * CHUNK_ROWS:,} rows.")
        began = time.perf_counter()
        got = Statistics(*da.compute(*statistics(path, chunks)))
        seconds = time.perf_counter() - began
        peak = max(client.run(peak_memory).values()) // MIB

    print(f"{WORKERS} workers of {worker_mib} MiB took {seconds:.1f} s and at most {peak} MiB.\n")
    print("sensor        mean      std   row of peak   unusual")
    for sensor, (mean, std, row, unusual) in list(enumerate(zip(*got, strict=True)))[:4]:
        print(f"{sensor:6}  {mean:10.2f}  {std:7.4f}  {row:12,}  {unusual:8,}")
    errors = [np.max(np.abs(a / b - 1)) for a, b in zip(got[:2], expected[:2], strict=True)]
    exact = all(np.array_equal(a, b) for a, b in zip(got[2:], expected[2:], strict=True))
    print(f"\nLargest relative errors: mean {errors[0]:.1e}, std {errors[1]:.1e}.")
    print(f"Peaks and counts are {'exact' if exact else 'WRONG'}.")
    return 0 if exact and max(errors) < 32 * np.finfo(np.float32).eps else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file-mib", type=int, default=1024, help="size of the temporary file")
    parser.add_argument("--worker-mib", type=int, default=384, help="memory limit of each worker")
    sys.exit(main(**vars(parser.parse_args())))
