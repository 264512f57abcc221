"""Registers our threads with threadpoolctl. Importing this raises ImportError without it.

Its limits reach us through OpenMP, but one that equals OpenMP's default looks there like none.
"""

import os

import threadpoolctl

from trueno_cy._runtime import threads
from trueno_cy._version import __version__


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "openmp"
    internal_api = "trueno_cy"
    filename_prefixes = (os.path.basename(threads.__file__).lower(),)
    check_symbols = ("PyInit_threads",)

    def get_num_threads(self) -> int:
        return threads.get_limit()

    def set_num_threads(self, num_threads: int) -> None:
        threads.set_limit(num_threads)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(Controller)
