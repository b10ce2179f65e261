"""The text of exports(5), written and read as nfs-utils does it (support/nfs/xio.c and exports.c)."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core.errors import NodeError

# nfs-utils keeps a path, also in the escaped form that `exportfs -s` prints, in a buffer of 1024 bytes.
MAX_PATH_BYTES = 1020

_UNSAFE = re.compile(rb"[^A-Za-z0-9/._+,:=@%~-]")
_OCTAL = re.compile(rb"\\([0-3][0-7]{2})")
# A comment or a continued line, which are dropped; or else the end of a line or a word.
_TOKEN = re.compile(r'#[^\n]*|\\\n|(\n|(?:"[^"]*"?|\\(?!\n)|[^\s"\\])+)', re.ASCII)
_LISTED = re.compile(r"^(/[^ ]*) +([^\s(]*)\((.*)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """One directory exported to one client."""

    path: str
    client: str
    options: tuple[str, ...]


def check_path(path: str) -> None:
    """Refuse the few paths that nfs-utils cannot hold, however they are escaped."""
    if not path.startswith("/") or "\0" in path:
        raise NodeError(f"The path to export must be absolute and hold no NUL, and {path[:200]!r} is not.")
    raw = os.fsencode(path)
    if len(raw) + 3 * len(re.findall(rb"[ \t\n\\]", raw)) > MAX_PATH_BYTES:
        raise NodeError(f"The path {path[:60]!r}... is longer than the {MAX_PATH_BYTES} bytes that nfs-utils holds.")
    if _OCTAL.search(raw):
        raise NodeError(
            f"The path {path!r} has a backslash before three octal digits. "
            "nfs-utils decodes that twice, and would export another directory."
        )


def escape(path: str) -> str:
    return _UNSAFE.sub(lambda byte: b"\\%03o" % byte[0][0], os.fsencode(path)).decode("ascii")


def render(entries: Sequence[Entry]) -> str:
    return "".join(f"{escape(entry.path)} {entry.client}({','.join(entry.options)})\n" for entry in entries)


def parse(text: str) -> list[Entry]:
    """The entries of an exports file. A missing client means everyone, as it does to nfs-utils."""
    entries = []
    for path, *words in _lines(text):
        defaults: tuple[str, ...] = ()
        if words and words[0].startswith("-"):
            defaults = _split(words.pop(0)[1:])
        for word in words or [""]:
            client, _, options = word.partition("(")
            entries.append(Entry(path, client or "*", defaults + _split(options.rstrip(")"))))
    return entries


def parse_listing(text: str) -> list[Entry]:
    """The output of `exportfs -s`, which leaves quotes and `#` in a path unescaped."""
    # It leaves a carriage return too, which reading the output as text has turned into a newline.
    return [
        Entry(_unescape(path.replace("\n", "\r")), client or "*", _split(options))
        for path, client, options in _LISTED.findall(text)
    ]


def _lines(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in _TOKEN.findall(text):
        if word == "\n":
            if words:
                yield words
            words = []
        elif word:
            words.append(_unescape(word.replace('"', "")))
    if words:
        yield words


def _unescape(word: str) -> str:
    return os.fsdecode(_OCTAL.sub(lambda digits: bytes([int(digits[1], 8)]), os.fsencode(word)))


def _split(options: str) -> tuple[str, ...]:
    return tuple(option for option in options.split(",") if option)
