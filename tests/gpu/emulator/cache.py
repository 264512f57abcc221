"""Compiled modules by the hash of their preprocessed text, shared by all of a user's checkouts.

The stand-in for nvcc loads this too, so it needs the standard library alone.
"""

import hashlib
import os
import re
import tempfile
from pathlib import Path

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "trueno_cy-tests")


def cached(text, recipe, make):
    """Return the bytes that `make()` gives for preprocessed `text`, and what `recipe` describes."""
    code = re.sub(r"^(# \d+ .*|#line .*|\s*)\n", "", text, flags=re.MULTILINE)  # these name folders
    path = FOLDER / hashlib.sha256(f"{recipe}\n{code}".encode()).hexdigest()
    if not path.exists():
        content = make()
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(content)
            draft.replace(path)
    return path.read_bytes()
