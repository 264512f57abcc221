"""The outside of a library's process."""

import signal
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from benchmarks.machine import worker_environment

PROJECT_ROOT = Path(__file__).resolve().parent.parent


class WorkerError(Exception):
    """The worker could not do what was asked; the message says why."""


class WorkerProcess:
    """A worker that is frozen between requests, so its idle threads cannot spin on our cores."""

    def __init__(self, avx2: bool) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                cwd=PROJECT_ROOT,
                env=worker_environment(avx2),
            )

    def ask(self, method: str, *arguments: object) -> Any:
        self._process.send_signal(signal.SIGCONT)
        try:
            self._connection.send((method, arguments))
            answer, refusal = self._connection.recv()
        except (EOFError, ConnectionError):
            raise WorkerError(f"its process ended with status {self._process.wait()}") from None
        self._process.send_signal(signal.SIGSTOP)
        if refusal is not None:
            raise WorkerError(refusal)
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
