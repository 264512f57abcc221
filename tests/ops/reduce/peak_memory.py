"""Prints the peak resident memory of calls, beyond their results. Run it in a fresh process.

Scratch memory comes from `malloc`, which `tracemalloc` does not see.
"""

import json
import re
from pathlib import Path

import numpy as np

import trueno_cy as tc

SIZE = 6_000_000  # a float32 copy takes more than two threads' allowance
THREADS = 2


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main():
    tc.set_num_threads(THREADS)
    x = np.arange(SIZE, dtype=np.float32)
    views = {
        "vector": (x, 0),
        "thin": (x.reshape(-1, 3), 0),
        "wide": (x.reshape(40, -1), 0),
        "rows": (x.reshape(-1, 100), 1),
        "short_rows": (x.reshape(-1, 8), 1),
        "reversed": (x[::-1], 0),
        "swapped": (x.astype(">f4"), 0),
        "two_axes": (x.reshape(100, 20, -1), (0, 2)),
    }
    before, extras = status("VmRSS"), {}
    # The peak never falls, so it is measured against the largest result so far.
    largest = 0
    for function in (tc.var, tc.nanstd, tc.softmax, tc.zscore):
        for name, arguments in views.items():
            largest = max(largest, function(*arguments).nbytes)
            extras[f"{function.__name__} {name}"] = status("VmHWM") - before - largest
    copy = x + x, x + x
    extras["control"] = status("VmHWM") - before - copy[0].nbytes
    print(json.dumps(extras))


if __name__ == "__main__":
    main()
