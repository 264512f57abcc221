"""Writes the samples. They come from the first release, so no later version may write them anew.

python -m tests.compatibility.write_samples FOLDER
"""

import json
import linecache
import pickle
import sys
from pathlib import Path

import numpy as np

import trueno_cy as tc
from tests.compatibility import api

# Whole numbers and halves, so that NumPy's results are exact too.
X = np.arange(12, dtype=np.float32).reshape(3, 4) / 2
WEIGHTS = (np.arange(512, dtype=np.float32).reshape(2, 256) * 37 % 101 - 50) / 16
FORMATS = ["f16", "bf16", "q8_0", "q4_0", "q4_k", "q5_k", "q6_k"]
JOB = """\
y = np.add(x, 1)
np.sum(y, axis=0)
np.matmul(y, y.T)
np.argmax(y)
np.multiply(x, 1j)
"""


def run_job():
    """Run `JOB` under a file name that is the same on every machine."""
    linecache.cache["job.py"] = len(JOB), None, JOB.splitlines(keepends=True), "job.py"
    exec(compile(JOB, "job.py", "exec"), {"np": tc, "x": X})


def undecorated(x, shift=1):
    return (x + shift) * 2


@tc.fuse
def decorated(x, shift=1):
    return (x + shift) * 2


def write(folder):
    with tc.use_backend("scalar"):
        with tc.trace(keep=True) as trace:
            run_job()
        with tc.profile() as profiler:
            run_job()
        (folder / "profile.json").write_text(profiler.to_json())
    trace.save(folder / "job.trace")

    names = dict(api.documented())
    rows = (
        f"{json.dumps(name)}: {json.dumps(api.describe(names[name]))}" for name in sorted(names)
    )
    (folder / "api.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")

    matrices = {name: tc.quant.quantize(WEIGHTS, name) for name in FORMATS}
    np.savez(folder / "ggml_bytes.npz", **{name: m.to_ggml() for name, m in matrices.items()})
    exported = {
        name: value
        for name, value in names.items()
        if callable(value) and not isinstance(names.get(name.rpartition(".")[0]), type)
    }
    pickles = {
        "matrices": matrices,
        "vector": tc.Vector(X[1], backend="scalar"),
        "trace": trace,
        "functions": exported,
        "drop_in": dict(api.swapped()),
        "fused": [decorated, tc.fuse(undecorated)],
    }
    for name, value in pickles.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


if __name__ == "__main__":
    # The pickles must name this module, and not `__main__`.
    from tests.compatibility import write_samples

    write_samples.write(Path(sys.argv[1]))
