"""Builds the Cython modules, and links each family's kernels into the module that asks for them.

Two variables serve development. TRUENO_TARGETS lists the instruction sets to build beside scalar.
TRUENO_DEBUG leaves the drivers unoptimised: "plain" does no more, "bounds" checks their indexing,
and "sanitize" adds ASan and UBSan as well.
"""

import gc
import os
import runpy
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

import Cython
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
TOOLCHAIN_BUILD = runpy.run_path(str(PACKAGE / "csrc" / "tools" / "toolchain_build.py"))

DEBUG = os.environ.get("TRUENO_DEBUG", "")
if DEBUG not in ("", "plain", "bounds", "sanitize"):
    raise SystemExit(f"TRUENO_DEBUG must be 'plain', 'bounds' or 'sanitize', got {DEBUG!r}")
CHECKS = "" if DEBUG == "plain" else DEBUG
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
SANITIZERS = KERNEL_BUILD["SANITIZERS"] if DEBUG == "sanitize" else []
BUILDING_COMMANDS = {"build", "build_ext", "bdist_wheel", "editable_wheel", "install"}
NO_OPENMP = """OpenMP was not found, so trueno_cy will run on one thread. On macOS, install it with
`brew install libomp` or `conda install llvm-openmp`, and build again."""

# By default Cython and its workers spend a third of their time looking for garbage.
gc.set_threshold(200_000)


class BuildWithKernels(build_ext):  # type: ignore[misc]
    def initialize_options(self) -> None:
        super().initialize_options()
        self.libraries_to_copy: list[Path] = []
        if sys.platform == "win32":
            self.compiler: Any = "mingw32"  # the kernels need GNU C, which Microsoft's is not

    def run(self) -> None:
        super().run()
        for library in self.libraries_to_copy:
            shutil.copyfile(library, Path(self.get_ext_fullpath(WITH_OPENMP)).parent / library.name)

    def build_extensions(self) -> None:
        if not shutil.which(program := self.compiler.compiler_so[0]):
            raise SystemExit(f"{program} was not found; see Platforms in the manual")
        toolchain = TOOLCHAIN_BUILD["Toolchain"](self.compiler.compiler_so)
        compiler = [*self.compiler.compiler_so, *toolchain.compile_flags]
        names = os.environ.get("TRUENO_TARGETS", "")
        targets = KERNEL_BUILD["chosen_targets"](toolchain.machine, names)
        if (openmp := toolchain.openmp()) is None:
            self.warn(NO_OPENMP)
        objects = KERNEL_BUILD["compile_kernels"](
            compiler, targets, Path(self.build_temp, "kernels"), sanitize=bool(SANITIZERS)
        )
        built = list(zip(objects, KERNEL_BUILD["units"](targets), strict=True))
        for module in self.extensions:
            needed = KERNEL_BUILD["families_in"](Path(module.sources[0]))
            module.extra_objects = [str(path) for path, unit in built if unit.family in needed]
            module.extra_compile_args += toolchain.driver_flags
            if module.name == WITH_OPENMP and openmp:
                module.extra_compile_args += openmp.compile_flags
                module.extra_link_args += openmp.link_flags
                self.libraries_to_copy = openmp.libraries
            else:
                module.extra_link_args += toolchain.link_flags
            # setuptools compares dates alone, so other flags must show as a newer file.
            command = Path(self.build_temp, f"{module.name}.command")
            words = [*compiler, *module.extra_compile_args, *module.extra_link_args]
            KERNEL_BUILD["write_if_changed"](command, ascii(words + module.extra_objects))
            module.depends = [*module.depends, *module.extra_objects, str(command)]
        self.compiler.compiler_so = KERNEL_BUILD["with_ccache"](compiler)
        self.parallel = os.cpu_count()
        super().build_extensions()


class BuildWithCudaSources(build_py):  # type: ignore[misc]
    """The GPU kernels are compiled at run time, so the installed package carries their sources."""

    def run(self) -> None:
        super().run()
        self.copy_tree("cuda_src", str(Path(self.build_lib, PACKAGE, "cuda_src")))


def generated_c(source: Path) -> Path:
    return GENERATED / source.with_suffix(".c")


def extension(source: Path) -> Extension:
    # Unoptimised code compiles several times sooner, above all with the sanitizers.
    level = (
        ["-O0", "-g1", "-UNDEBUG", *SANITIZERS] if CHECKS else ["-O0" if DEBUG else "-O2", "-g0"]
    )
    is_module = source in MODULES
    read = CYTHON_BUILD["dependencies"](source, PACKAGE) if is_module else ()
    return Extension(
        ".".join(source.with_suffix("").parts),
        # Cython takes seconds to find that the modules are up to date, so it is not asked.
        [str(generated_c(source) if is_module and generated_c(source).exists() else source)],
        include_dirs=[numpy.get_include(), str(PACKAGE / "csrc")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
            *[("CYTHON_FREETHREADING_COMPATIBLE", "1")] * IS_FREE_THREADED,
        ],
        extra_compile_args=[*level, "-fno-fast-math", "-ffp-contract=off"],
        extra_link_args=[*SANITIZERS],
        libraries=["m"],
        depends=sorted(map(os.path.relpath, read)),
    )


def remove_stale_c() -> None:
    """Remove the generated C that predates a .pxd it read, or is of another kind of build."""
    marker, kind = GENERATED / "kind", f"{Cython.__version__} {numpy.__version__} {CHECKS}"
    switched = not marker.exists() or marker.read_text() != kind
    for source in MODULES:
        output = generated_c(source)
        read = [p for p in CYTHON_BUILD["dependencies"](source, PACKAGE) if p.suffix != ".h"]
        newest = max(path.stat().st_mtime for path in [source, *read])
        if output.exists() and (switched or output.stat().st_mtime < newest):
            output.unlink()
    GENERATED.mkdir(parents=True, exist_ok=True)
    marker.write_text(kind)


def compiled_modules() -> Any:
    remove_stale_c()
    return cythonize(
        [extension(source) for source in [*MODULES, SHARED_UTILITY]],
        shared_utility_qualified_name=extension(SHARED_UTILITY).name,
        build_dir=str(GENERATED),
        nthreads=os.cpu_count(),
        compiler_directives={
            "language_level": 3,
            "boundscheck": bool(CHECKS),
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": bool(CHECKS),
            "auto_pickle": False,
            "binding": False,
        },
    )


if __name__ == "__main__":  # Cython's workers may import this file
    TOOLCHAIN_BUILD["choose_one_architecture"](os.environ)
    # Cython takes minutes, which an sdist and the metadata can do without.
    words = set(sys.argv)
    only_describes = words & {"egg_info", "dist_info", "sdist"} and not words & BUILDING_COMMANDS
    setup(
        cmdclass={"build_ext": BuildWithKernels, "build_py": BuildWithCudaSources},
        ext_modules=[] if only_describes else compiled_modules(),
    )
