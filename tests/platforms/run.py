"""Builds a wheel for each platform, installs it away from the sources, and runs a cut of the tests.

It needs micromamba, and Debian's wine, wine64, qemu-user and gcc-aarch64-linux-gnu.
"""

import argparse
import filecmp
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.platforms.environments import PLATFORMS, call
from tests.support.kernels import build_folder
from tests.support.programs import ROOT, run

SHORT_TESTS = ["tests/golden", "tests/platforms"]
QUICK_TESTS = [
    *SHORT_TESTS,
    "tests/dispatch",
    "tests/drop_in/test_calls.py",
    "tests/ops/elementwise/test_dtypes.py",
    "tests/ops/elementwise/test_same_bits.py",
    "tests/ops/reduce/test_same_bits.py",
    "tests/ops/matmul/test_same_bits.py",
    "tests/compiler/test_fuse_meaning.py",
    "tests/compiler/test_fuse_passes.py",
    "tests/compiler/test_regressions.py",
    "tests/compiler/test_sites.py",
    "tests/compiler/test_workers.py",
]


def mirror(names, folder):
    """Copy those of the checkout's files that differ, in order, so that only they look new."""
    for name in names:
        copy = folder / name
        if not copy.exists() or not filecmp.cmp(ROOT / name, copy, shallow=False):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)


def copy_checkout(source):
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    names = {name for name in listed if (ROOT / name).is_file()}
    record = source / "files"
    for name in set(record.read_text().splitlines() if record.exists() else ()) - names:
        (source / name).unlink(missing_ok=True)
    mirror(names, source)
    record.write_text("\n".join(names))
    generated = ROOT.glob("build/cython/**/*")
    mirror((path.relative_to(ROOT) for path in generated if path.is_file()), source)


def build(platform, source):

    copy_checkout(source)
    shutil.rmtree(source / "dist", ignore_errors=True)
    # ccache knows a file by its path within the checkout.
    options = [f"build_temp={build_folder().relative_to(ROOT)}", *platform.build_options()]
    (source / "setup.cfg").write_text("\n".join(["[build_ext]", *options]))
    words = ["-Wignore", "setup.py", "--quiet", "bdist_wheel"]
    if platform.from_url:
        words = ["-m", "pip", "wheel", "-q", "--no-deps", "-w", "dist", f"git+{ROOT.as_uri()}"]
    call(platform.builder, *words, cwd=source, **platform.build_variables())
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def check(name, folder, tests, whole_suite):
    platform = PLATFORMS[name](folder)
    platform.prepare()
    source = folder / "work" / name / "source"
    wheel = build(platform, source)
    if not platform.can_run:
        return
    variables = {"PYTHONDONTWRITEBYTECODE": "", "TRUENO_TEST_TIMEOUT": "600"}
    variables |= platform.run_variables()
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--force-reinstall"]
    options += ["--no-warn-script-location", "--root-user-action=ignore"]
    call(*platform.python, "-m", "pip", "install", *options, wheel, cwd=folder, **variables)
    if whole_suite:  # some of it reads the sources
        shutil.unpack_archive(wheel, source, "zip")
        place = source
    else:
        place = source.with_name("installed")
        for part in ("tests", "examples", "benchmarks"):
            shutil.copytree(source / part, place / part, dirs_exist_ok=True)
        shutil.copy(source / "pyproject.toml", place)
        tests = tests or (SHORT_TESTS if name in ("aarch64", "git") else QUICK_TESTS)
    call(*platform.python, "-m", "pytest", "-q", *tests, cwd=place, **variables)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="What follows -- is pytest's.")
    parser.add_argument("platforms", nargs="*", help=f"of {', '.join(PLATFORMS)}; all by default")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "platforms")
    parser.add_argument("--all", action="store_true", help="run the whole suite")
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:cut])
    if unknown := set(options.platforms) - PLATFORMS.keys():
        parser.error(f"there is no platform {unknown.pop()!r}")
    failed = False
    for name in options.platforms or PLATFORMS:
        began = time.monotonic()
        try:
            check(name, options.folder.resolve(), words[cut + 1 :], options.all)
            outcome = "passed" if PLATFORMS[name].can_run else "built, and was not run"
        except subprocess.CalledProcessError:
            failed, outcome = True, "FAILED"
        print(f"{name}: {outcome}, in {time.monotonic() - began:.0f} s", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
