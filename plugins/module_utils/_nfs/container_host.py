"""The tools and files of an NFS server that runs in a container."""

from __future__ import annotations

from collections.abc import Sequence

from .._containers.runtime import Runtime
from .._core.commands import Completed
from .host import COMMAND_SECONDS, Host

READ = r"""
for file in "${1%/*}/exports" "$1"/*.exports; do
    if [ -f "$file" ]; then printf '%s\0' "$file"; cat "$file"; printf '\0'; fi
done
"""
WRITE = 'mkdir -p "${1%/*}" && cat >"$1.new" && mv "$1.new" "$1"'


class ContainerHost(Host):
    def __init__(self, runtime: Runtime, container: str) -> None:
        self.runtime, self.container = runtime, container

    def run(self, argv: Sequence[str], stdin: str | None = None) -> Completed:
        words = ("exec", "--interactive", "--user=0", self.container, *argv)
        return self.runtime.run(*words, timeout=COMMAND_SECONDS, stdin=stdin)

    def has(self, program: str) -> bool:
        return self.run(["sh", "-c", 'command -v "$1"', "sh", program]).ok

    def read_exports(self, directory: str) -> dict[str, str]:
        fields = self.run(["sh", "-c", READ, "sh", directory]).checked().split("\0")
        return dict(zip(fields[0::2], fields[1::2]))

    def replace(self, path: str, text: str | None) -> None:
        self.run(["rm", "-f", path] if text is None else ["sh", "-c", WRITE, "sh", path], text).checked()
