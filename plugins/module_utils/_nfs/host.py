"""Where an NFS server's tools and files are."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from .._core import commands
from .._core.errors import NodeError
from .._core.files import make_directories, write_atomically

COMMAND_SECONDS = 60


class Host:
    """This machine."""

    def run(self, argv: Sequence[str]) -> commands.Completed:
        return commands.run(argv, COMMAND_SECONDS)

    def has(self, program: str) -> bool:
        return commands.which(program) is not None

    def read_exports(self, directory: str) -> dict[str, str]:
        """The text of each file that exportfs would read, were `directory` its exports.d, by path."""
        paths = [Path(directory).with_name("exports"), *sorted(Path(directory).glob("[!.]*.exports"))]
        try:
            return {str(path): os.fsdecode(path.read_bytes()) for path in paths if path.is_file()}
        except OSError as error:
            raise NodeError(f"{error.filename} cannot be read: {error.strerror}. Use become.") from error

    def replace(self, path: str, text: str | None) -> None:
        """Write the file, or with None remove it."""
        file = Path(path)
        if file.is_symlink():
            raise NodeError(f"{path} is a link, which Railyard did not make. Choose another name.")
        try:
            if text is None:
                file.unlink(missing_ok=True)
            else:
                make_directories(file.parent, 0o755)
                write_atomically(file, os.fsencode(text), 0o644)
        except OSError as error:
            raise NodeError(f"{path} cannot be changed: {error.strerror}.") from error
