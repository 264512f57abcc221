"""Writing a file all at once or not at all."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path` once it is complete and on the disk."""
    path = os.fsdecode(path)
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):
        # A pipe or a device must be written to, never replaced.
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".trueno_cy-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename == temporary:
            raise OSError(error.errno, error.strerror, path) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
