"""Stands in for nvcc: `--cubin` makes a shared object for the emulated driver.

PTX is left to the real compiler, whose path is the first argument.
"""

import hashlib
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
cached = runpy.run_path(str(HERE / "cache.py"))["cached"]
# These end the process: a misaligned pack, an index beyond an array in shared memory, and a cast
# out of range, which the hardware would clamp.
CHECKS = ["-fsanitize=alignment,bounds,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
FLAGS = ["-std=c++17", "-O1", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fPIC", *CHECKS]

KERNEL = re.compile(r'extern "C" EMULATED_KERNEL void\s+(\w+)\s*(\([^{]*\))\s*\{')
EXPORT = r"""extern "C" void \1\2;
extern "C" __attribute__((visibility("default"))) int launch_\1(emulator::Launch launch) {
    launch.shared = emulated_shared_start, launch.shared_end = emulated_shared_end;
    return emulator::launch(\1, launch);
}
extern "C" void \1\2 {"""
# The linker marks the ends of a section whose name is an identifier.
SHARED_BOUNDS = """
extern char emulated_shared_start[] __asm__("__start_emulated_shared") __attribute__((weak));
extern char emulated_shared_end[] __asm__("__stop_emulated_shared") __attribute__((weak));
"""


def preprocess(arguments):
    options = [argument for argument in arguments if argument.startswith(("-D", "-I"))]
    (source,) = (argument for argument in arguments if argument.endswith(".cu"))
    command = ["g++", *FLAGS, *options, "-include", HERE / "device.h", "-E", "-x", "c++", source]
    return Path(source), subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def compile_module(arguments):
    source, text = preprocess(arguments)
    text, cubin = KERNEL.sub(EXPORT, text), source.with_suffix(".cubin")
    command = [
        "g++",
        *FLAGS,
        "-shared",
        "-fvisibility=hidden",
        "-fno-gnu-unique",
        "-x",
        "c++-cpp-output",
    ]
    command += [
        "-",
        "-o",
        cubin,
        "-l:libcuda.so.1",
        f"-L{os.environ['EMULATED_CUDA']}",
    ]

    def make():
        subprocess.run(command, input=SHARED_BOUNDS + text, text=True, check=True)
        return cubin.read_bytes()

    compiler = subprocess.run(["g++", "--version"], capture_output=True, check=True).stdout
    cubin.write_bytes(cached(text, (compiler, Path(__file__).read_text()), make))


def main(real, *arguments):
    if "--version" in arguments:
        # Caches are keyed by this, which keeps real cubins and ours apart.
        sources = b"".join(
            path.read_bytes() for path in [*sorted(HERE.glob("*.h")), Path(__file__)]
        )
        print("emulated", hashlib.sha256(sources).hexdigest())
    elif "--preprocess" in arguments:
        print(preprocess(arguments)[1])
    elif "--cubin" in arguments:
        compile_module(arguments)
    else:
        os.execv(real, [real, *arguments])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
