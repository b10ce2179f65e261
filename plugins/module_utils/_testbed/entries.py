"""How the controller and the nodes describe a file of the tree, so that both reach the same text."""

from __future__ import annotations

import hashlib
import os
import stat
from pathlib import Path

CHUNK_BYTES = 1 << 20
MODES = {"file": 0o644, "program": 0o755}


def describe(path: Path) -> str | None:
    """`file:SHA256`, `program:SHA256`, `link:TARGET` or `directory:`. None for anything else, or for nothing."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link:{os.readlink(path)}"
    if stat.S_ISDIR(mode):
        return "directory:"
    if not stat.S_ISREG(mode):
        return None
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            digest.update(chunk)
    return f"{'program' if mode & stat.S_IXUSR else 'file'}:{digest.hexdigest()}"
