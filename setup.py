"""Builds the Cython modules, and links the kernels of every instruction set into one of them."""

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
MODULES = sorted(PACKAGE.glob("_core/*.pyx"))
GENERATED = Path("build/cython")
KERNEL_BUILD = runpy.run_path(str(PACKAGE / "csrc" / "tools" / "kernel_build.py"))


def has_openmp(compiler: list[str]) -> bool:
    program = "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n"
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-fopenmp", "-x", "c", "-", "-o", f"{folder}/probe"]
        return subprocess.run(command, input=program.encode(), capture_output=True).returncode == 0


class BuildWithKernels(build_ext):  # type: ignore[misc]
    def build_extensions(self) -> None:
        modules = {extension.name.rpartition(".")[2]: extension for extension in self.extensions}
        compiler = self.compiler.compiler_so
        targets = KERNEL_BUILD["targets_of"](platform.machine())
        objects = KERNEL_BUILD["compile_kernels"](
            compiler, targets, Path(self.build_temp, "kernels")
        )
        modules["kernels"].extra_objects += map(str, objects)
        modules["kernels"].depends += map(str, objects)
        if has_openmp(compiler):
            modules["threads"].extra_compile_args.append("-fopenmp")
            modules["threads"].extra_link_args.append("-fopenmp")
        else:
            self.warn("the compiler has no OpenMP: trueno_cy will run on one thread")
        self.parallel = os.cpu_count()
        super().build_extensions()


class BuildWithCudaSources(build_py):  # type: ignore[misc]
    """The GPU kernels are compiled at run time, so the installed package carries their sources."""

    def run(self) -> None:
        super().run()
        self.copy_tree("cuda_src", str(Path(self.build_lib, PACKAGE, "cuda_src")))


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=[numpy.get_include(), str(PACKAGE / "csrc")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=["-O2", "-g0", "-fno-fast-math", "-ffp-contract=off"],
        libraries=["m"],
        depends=[
            str(path) for part in ("kernels", "host") for path in PACKAGE.glob(f"csrc/{part}/*.h")
        ],
    )


def declarations_changed() -> bool:
    """Cython's own check overlooks a .pxd that is reached by `from . cimport name`."""
    newest = max(path.stat().st_mtime for path in PACKAGE.glob("_core/*.pxd"))
    outputs = (GENERATED / source.with_suffix(".c") for source in MODULES)
    return any(path.exists() and path.stat().st_mtime < newest for path in outputs)


setup(
    cmdclass={"build_ext": BuildWithKernels, "build_py": BuildWithCudaSources},
    ext_modules=cythonize(
        [extension(source) for source in MODULES],
        build_dir=str(GENERATED),
        force=declarations_changed(),
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
            "binding": False,
        },
    ),
)
