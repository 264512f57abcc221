"""Compiled modules on disk. Any number of processes may fill and read the cache at once."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


def _path(key: str) -> Path:
    if not (folder := os.environ.get("TRUENO_CACHE_DIR")):
        caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.path.join(caches, "trueno_cy")
    return Path(folder, f"{key}.module")


def read(key: str) -> bytes | None:
    """Return what was stored under `key`, unless it is missing or damaged."""
    try:
        stored = _path(key).read_bytes()
    except OSError:
        return None
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def write(key: str, content: bytes) -> None:
    """Store `content` whole or not at all. A cache that cannot be written only costs time."""
    path = _path(key)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(path)
