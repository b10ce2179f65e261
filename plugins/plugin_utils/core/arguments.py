"""The user's own words on a command line."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

FLAG_AND_VALUE = re.compile(r"(--[\w.-]+) +(.+)", re.DOTALL)


def words(given: Any) -> list[str]:
    """From a line as a shell would split it, or from a list. Raises ValueError."""
    if given is None:
        return []
    if isinstance(given, str):
        return shlex.split(given)
    if not isinstance(given, list):
        raise ValueError("it must be a list or a line of text")
    found: list[str] = []
    for item in given:
        # YAML makes numbers, booleans and dictionaries of what the engine expects as text or JSON.
        text = item if isinstance(item, str) else json.dumps(item)
        pair = FLAG_AND_VALUE.fullmatch(text)
        found += pair.groups() if pair else [text]
    return found


def value_of(flags: Sequence[str], argv: Sequence[str]) -> str | None:
    """The value that the last of these flags is given; "" for a flag without one."""
    found = None
    for position, word in enumerate(argv):
        flag, equals, value = word.partition("=")
        if flag.replace("_", "-") in flags:
            found = value if equals else "".join(argv[position + 1 : position + 2])
    return found
