"""Builds the Cython modules, and links each family's kernels into the module that asks for them.

Two variables serve development. TRUENO_TARGETS lists the instruction sets to build beside scalar.
TRUENO_DEBUG is "bounds" for checked indexing, or "sanitize" for ASan and UBSan as well.
"""

import multiprocessing
import os
import platform
import runpy
import subprocess
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

PACKAGE = Path("trueno_cy")
MODULES = sorted(PACKAGE.rglob("*.pyx"))
WITH_OPENMP = "trueno_cy._runtime.threads"
# Generated: one copy of Cython's helpers. In `_runtime`, it would load OpenMP before a script runs.
SHARED_UTILITY = PACKAGE / "_cython_utility.c"
GENERATED = Path("build/cython")
KERNEL_BUILD = runpy.run_path(str(PACKAGE / "csrc" / "tools" / "kernel_build.py"))
CYTHON_BUILD = runpy.run_path(str(PACKAGE / "csrc" / "tools" / "cython_build.py"))

TARGETS = KERNEL_BUILD["chosen_targets"](platform.machine(), os.environ.get("TRUENO_TARGETS", ""))
DEBUG = os.environ.get("TRUENO_DEBUG", "")
if DEBUG not in ("", "bounds", "sanitize"):
    raise SystemExit(f"TRUENO_DEBUG must be 'bounds' or 'sanitize', got {DEBUG!r}")
SANITIZERS = KERNEL_BUILD["SANITIZERS"] if DEBUG == "sanitize" else []


def has_openmp(compiler: list[str]) -> bool:
    program = "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n"
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-fopenmp", "-x", "c", "-", "-o", f"{folder}/probe"]
        return subprocess.run(command, input=program.encode(), capture_output=True).returncode == 0


class BuildWithKernels(build_ext):  # type: ignore[misc]
    def build_extensions(self) -> None:
        modules = {extension.name: extension for extension in self.extensions}
        compiler = self.compiler.compiler_so
        objects = KERNEL_BUILD["compile_kernels"](
            compiler, TARGETS, Path(self.build_temp, "kernels"), sanitize=bool(SANITIZERS)
        )
        built = list(zip(objects, KERNEL_BUILD["units"](TARGETS), strict=True))
        for module in self.extensions:
            needed = KERNEL_BUILD["families_in"](Path(module.sources[0]))
            module.extra_objects = [str(path) for path, unit in built if unit.family in needed]
            module.depends = module.depends + module.extra_objects
        if has_openmp(compiler):
            modules[WITH_OPENMP].extra_compile_args.append("-fopenmp")
            modules[WITH_OPENMP].extra_link_args.append("-fopenmp")
        else:
            self.warn("the compiler has no OpenMP: trueno_cy will run on one thread")
        self.compiler.compiler_so = KERNEL_BUILD["with_ccache"](compiler)
        self.parallel = os.cpu_count()
        super().build_extensions()


class BuildWithCudaSources(build_py):  # type: ignore[misc]
    """The GPU kernels are compiled at run time, so the installed package carries their sources."""

    def run(self) -> None:
        super().run()
        self.copy_tree("cuda_src", str(Path(self.build_lib, PACKAGE, "cuda_src")))


def extension(source: Path) -> Extension:
    # Unoptimised code compiles several times sooner, above all with the sanitizers.
    level = ["-O0", "-g1", "-UNDEBUG", *SANITIZERS] if DEBUG else ["-O2", "-g0"]
    read = CYTHON_BUILD["dependencies"](source, PACKAGE) if source in MODULES else ()
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=[numpy.get_include(), str(PACKAGE / "csrc")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=[*level, "-fno-fast-math", "-ffp-contract=off"],
        extra_link_args=[*SANITIZERS],
        libraries=["m"],
        depends=sorted(map(os.path.relpath, read)),
    )


def remove_stale_c() -> None:
    """Remove the generated C that predates a .pxd it read, or is of another kind of build."""
    marker = GENERATED / "debug"
    switched = (marker.read_text() if marker.exists() else "") != DEBUG
    for source in MODULES:
        output = GENERATED / source.with_suffix(".c")
        read = [p for p in CYTHON_BUILD["dependencies"](source, PACKAGE) if p.suffix != ".h"]
        newest = max(path.stat().st_mtime for path in [source, *read])
        if output.exists() and (switched or output.stat().st_mtime < newest):
            output.unlink()
    GENERATED.mkdir(parents=True, exist_ok=True)
    marker.write_text(DEBUG)


remove_stale_c()
setup(
    cmdclass={"build_ext": BuildWithKernels, "build_py": BuildWithCudaSources},
    ext_modules=cythonize(
        [extension(source) for source in [*MODULES, SHARED_UTILITY]],
        shared_utility_qualified_name=extension(SHARED_UTILITY).name,
        build_dir=str(GENERATED),
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": bool(DEBUG),
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": bool(DEBUG),
            "auto_pickle": False,
            "binding": False,
        },
    ),
)
