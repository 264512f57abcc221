"""Collects the wheels with which a machine that has no network can build, test and benchmark.

    python -m tests.gpu.wheels FOLDER

They are for the Python that runs this, which must have the build's requirements.
"""

import shutil
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from tests.gpu.emulator import toolkit

MOST_BYTES = 64_000_000


def without_tests(source, target):
    """A package's own tests are much of SciPy and NumPy, and room is short."""
    with zipfile.ZipFile(source) as wheel, zipfile.ZipFile(target, "w") as slimmer:
        for entry in wheel.infolist():
            if "/tests/" not in entry.filename:
                slimmer.writestr(entry, wheel.read(entry))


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
        folder.mkdir(parents=True)
        for wheel in collected.iterdir():
            without_tests(wheel, folder / wheel.name)
    sizes = [path.stat().st_size for path in folder.iterdir()]
    print(f"{folder} has {len(sizes)} wheels, of {sum(sizes) / 1e6:.1f} MB in all.")
    if sum(sizes) > MOST_BYTES:
        sys.exit(f"That is over the {MOST_BYTES / 1e6:.0f} MB that can be taken along.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
