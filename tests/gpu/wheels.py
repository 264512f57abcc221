"""Collects the wheels with which a machine that has no network can build, test and benchmark.

    python -m tests.gpu.wheels FOLDER

They are for the Python that runs this, which must have the build's requirements.
"""

import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.gpu.emulator import toolkit

MOST_BYTES = 64_000_000


def main(folder):
    project = tomllib.loads(Path("pyproject.toml").read_text())
    wanted = (
        project["build-system"]["requires"]
        + project["project"]["optional-dependencies"]["gpu-test"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        built, collected = Path(scratch, "built"), Path(scratch, "collected")
        print("Building PyCUDA; this takes a minute or two.", flush=True)
        toolkit.build_emulator(Path(scratch))
        toolkit.build_pycuda_wheel(built, Path(scratch))
        toolkit.pip(
            "download", "--only-binary=:all:", "-d", collected, *built.iterdir(), "pip", *wanted
        )
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(collected, folder)
    sizes = [path.stat().st_size for path in folder.iterdir()]
    print(f"{folder} has {len(sizes)} wheels, of {sum(sizes) / 1e6:.1f} MB in all.")
    if sum(sizes) > MOST_BYTES:
        sys.exit(f"That is over the {MOST_BYTES / 1e6:.0f} MB that can be taken along.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
